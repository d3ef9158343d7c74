import '@fontsource-variable/inter'
import { QueryClientProvider } from '@tanstack/react-query'
import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { queries } from './api/queries'
import { App } from './App'
import './styles/base.css'
import './styles/controls.css'
import './styles/screens.css'
import './styles/conversation.css'
import './styles/workbench.css'
import './styles/history.css'
import './styles/run.css'
import './styles/money.css'
import './styles/shipping.css'
import './styles/data.css'
import { ignoreDoubleClicks } from './ui/doubleClicks'
import { applyTheme } from './ui/preferences'

applyTheme()
ignoreDoubleClicks(queries.getMutationCache())
createRoot(document.getElementById('root')!).render(
  <StrictMode>
    <QueryClientProvider client={queries}>
      <App />
    </QueryClientProvider>
  </StrictMode>,
)

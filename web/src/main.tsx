// The entry point: loads the styles and renders the app.
import { QueryClientProvider } from '@tanstack/react-query'
import { StrictMode } from 'react'
import { createRoot } from 'react-dom/client'
import { queryClient } from './api/cache'
import { App } from './App'
import { ignoreDoubleClicks } from './lib/doubleClicks'
import { applyTheme } from './lib/preferences'
import '@fontsource-variable/inter'
import './styles/base.css'
import './styles/controls.css'
import './styles/screens.css'
import './styles/conversation.css'
import './styles/workbench.css'
import './styles/history.css'
import './styles/run.css'
import './styles/billing.css'
import './styles/publishing.css'
import './styles/data.css'
import './styles/grid.css'
import './styles/access.css'
import './styles/audit.css'

applyTheme()
ignoreDoubleClicks(queryClient.getMutationCache())
createRoot(document.getElementById('root')!).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <App />
    </QueryClientProvider>
  </StrictMode>,
)

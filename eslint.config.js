import js from '@eslint/js'
import { defineConfig, globalIgnores } from 'eslint/config'
import globals from 'globals'
import typescript from 'typescript-eslint'

export default defineConfig(globalIgnores(['target']), js.configs.recommended, typescript.configs.recommended, {
  languageOptions: { globals: { ...globals.browser, ...globals.node } },
})

import js from '@eslint/js'
import hooks from 'eslint-plugin-react-hooks'
import { defineConfig, globalIgnores } from 'eslint/config'
import globals from 'globals'
import typescript from 'typescript-eslint'

export default defineConfig(
  globalIgnores(['target', 'test-results', 'web/src/api/schema.d.ts']),
  js.configs.recommended,
  typescript.configs.recommended,
  { languageOptions: { globals: { ...globals.browser, ...globals.node } } },
  {
    files: ['web/src/**', 'examples/**', 'templates/data/**'],
    extends: [hooks.configs.flat.recommended],
  },
  {
    files: ['web/**'],
    rules: {
      curly: ['error', 'multi-line'],
      'no-nested-ternary': 'error',
      'no-sequences': ['error', { allowInParentheses: false }],
    },
  },
)

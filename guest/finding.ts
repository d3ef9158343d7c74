export type { Finding } from './generated/finding'

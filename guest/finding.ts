// What a check in the sandbox reports. The server reads it as `Found`, in src/build/findings.rs.

export interface Finding {
  /** Only what breaks the app is an error. */
  severity: 'info' | 'warning' | 'error'
  code: string
  message: string
  path?: string
  line?: number
  route?: string
  cause?: string
  /** What a rule did about it. */
  repair?: string
}

// Converts terminal output to plain text.

// eslint-disable-next-line no-control-regex -- these are the terminal's escape sequences
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\([A-Z0-9])/g

/** Removes colours and other escapes, and keeps only the last state of a line that was redrawn. */
export function stripTerminalCodes(printed: string): string {
  const text = printed.replace(ESCAPES, '')
  if (!text.includes('\r')) return text

  return text
    .split('\n')
    .map((line) => line.split('\r').findLast(Boolean) ?? '')
    .join('\n')
}

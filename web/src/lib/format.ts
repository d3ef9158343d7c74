// Formats numbers, times and names for people to read.
import type { Schemas } from '../api/client'

const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 })
const DOLLARS = new Intl.NumberFormat('en', {
  style: 'currency',
  currency: 'USD',
  maximumFractionDigits: 6,
})
const RELATIVE = new Intl.RelativeTimeFormat('en', { numeric: 'auto' })
const TIME_UNITS = [
  ['year', 31_536e6],
  ['month', 2592e6],
  ['day', 864e5],
  ['hour', 36e5],
  ['minute', 6e4],
] as const
const SIZE_UNITS = [
  [2 ** 30, 'GiB'],
  [2 ** 20, 'MiB'],
  [2 ** 10, 'KiB'],
] as const
const PROVIDER_NAMES: Record<string, string> = {
  anthropic: 'Anthropic',
  openai: 'OpenAI',
  gemini: 'Google Gemini',
  openrouter: 'OpenRouter',
  deepseek: 'DeepSeek',
  azure: 'Azure OpenAI or Foundry',
  bedrock: 'Amazon Bedrock',
  vertex: 'Google Vertex AI',
  ollama: 'Ollama',
  vllm: 'vLLM',
}
const IMPORT_LABELS = new Map([
  ['imported-vite', 'Imported Vite app'],
  ['imported-nextjs', 'Imported Next.js site'],
  ['imported', 'Imported app'],
])
const MIRROR_END_REASONS = new Map([
  ['agent_failed', 'the agent reported a failure'],
  ['exit_code', 'the command failed'],
  ['no_verdict', 'no exit code and no verdict'],
])

/** Formats a length of time, such as "2.5 s" or "1 min 30 s". */
export function formatDuration(milliseconds: number): string {
  const seconds = Math.max(0, milliseconds) / 1000
  if (seconds < 10) return `${seconds.toFixed(1)} s`
  if (seconds < 60) return `${Math.floor(seconds)} s`

  const minutes = Math.floor(seconds / 60)

  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`
}

/** Formats a past time relative to now, such as "3 hours ago". */
export function formatAgo(time: number): string {
  const elapsed = Date.now() - time
  const unit = TIME_UNITS.find(([, length]) => elapsed >= length)
  return unit ? RELATIVE.format(-Math.floor(elapsed / unit[1]), unit[0]) : 'just now'
}

/** Formats a time in the browser's locale. */
export function formatDateTime(time: number): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' })
}

export function providerName(name: string): string {
  return PROVIDER_NAMES[name] ?? name
}

/** Describes an imported project's template, or returns undefined for a built-in one. */
export function importLabel(template: string): string | undefined {
  return IMPORT_LABELS.get(template)
}

/** Returns a URL without its scheme and its trailing slash. */
export function displayUrl(url: string): string {
  return url.replace(/^https?:\/\/|\/$/g, '')
}

export function shortCommit(commit: string): string {
  return commit.slice(0, 7)
}

/** Returns why a mirror ended, or '' if the reason only repeats its status. */
export function mirrorEndReason({ kind, reason, status }: Schemas['Run']): string {
  if (kind !== 'mirror' || !reason || reason === status) return ''
  return MIRROR_END_REASONS.get(reason) ?? reason
}

/** Formats micro-dollars to the cent, or to four decimals below one cent. */
export function formatMoney(micros: number): string {
  return `$${(micros / 1e6).toFixed(micros > 0 && micros < 10_000 ? 4 : 2)}`
}

/** Formats micro-dollars with every decimal that they have, for amounts that must add up. */
export function formatExactMoney(micros: number): string {
  return DOLLARS.format(micros / 1e6)
}

/** Formats a cost, which is null if the model has no known price. */
export function formatCost(micros: number | null | undefined): string {
  return micros == null ? 'no price' : formatExactMoney(micros)
}

/** Sums model calls as tokens and cost, such as "3K tokens · $0.02". Returns '' for no calls. */
export function formatUsage(
  calls: Pick<
    Schemas['Usage'],
    'input' | 'output' | 'cacheRead' | 'cacheWrite' | 'costMicros' | 'estimated'
  >[],
): string {
  const tokens = calls.reduce(
    (sum, call) => sum + call.input + call.output + call.cacheRead + call.cacheWrite,
    0,
  )
  const priced = calls.every((call) => call.costMicros != null)
  const micros = calls.reduce((sum, call) => sum + (call.costMicros ?? 0), 0)

  // An outside agent may report a cost and no tokens.
  if (tokens === 0) return priced && micros > 0 ? formatMoney(micros) : ''

  const cost = priced ? ` · ${formatMoney(micros)}` : ''
  const prefix = calls.some((call) => call.estimated) ? 'about ' : ''
  return `${prefix}${COMPACT.format(tokens)} tokens${cost}`
}

/** Formats a size in binary units, such as "1.5 MiB". */
export function formatBytes(bytes: number): string {
  const [unit, name] = SIZE_UNITS.find(([minimum]) => bytes >= minimum) ?? [1, 'B']
  return `${(bytes / unit).toLocaleString('en', { maximumFractionDigits: 1 })} ${name}`
}

/** Formats a number with its noun, such as "1 file" or "2,000 files". */
export function pluralize(number: number, noun: string): string {
  return `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`
}

// Numbers, times and names as people read them.
import type { Schemas } from '../api/client'

const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 })
const DOLLARS = new Intl.NumberFormat('en', {
  style: 'currency',
  currency: 'USD',
  maximumFractionDigits: 6,
})
const RELATIVE = new Intl.RelativeTimeFormat('en', { numeric: 'auto' })
const UNITS = [
  ['year', 31_536e6],
  ['month', 2592e6],
  ['day', 864e5],
  ['hour', 36e5],
  ['minute', 6e4],
] as const
const SIZES = [
  [2 ** 30, 'GiB'],
  [2 ** 20, 'MiB'],
  [2 ** 10, 'KiB'],
] as const
const PROVIDERS: Record<string, string> = {
  anthropic: 'Anthropic',
  openai: 'OpenAI',
  gemini: 'Google Gemini',
  openrouter: 'OpenRouter',
  ollama: 'Ollama',
  vllm: 'vLLM',
}
const IMPORTED = new Map([
  ['imported-vite', 'Imported Vite app'],
  ['imported-nextjs', 'Imported Next.js site'],
  ['imported', 'Imported app'],
])
const REASONS = new Map([
  ['agent_failed', 'the agent reported a failure'],
  ['exit_code', 'the command failed'],
  ['no_verdict', 'no exit code and no verdict'],
])

export function duration(milliseconds: number): string {
  const seconds = Math.max(0, milliseconds) / 1000
  if (seconds < 10) return `${seconds.toFixed(1)} s`
  if (seconds < 60) return `${Math.floor(seconds)} s`
  const minutes = Math.floor(seconds / 60)
  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`
}

export function ago(time: number): string {
  const passed = Date.now() - time
  const unit = UNITS.find(([, length]) => passed >= length)
  return unit ? RELATIVE.format(-Math.floor(passed / unit[1]), unit[0]) : 'just now'
}

export function moment(time: number): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' })
}

export function providerName(name: string): string {
  return PROVIDERS[name] ?? name
}

/** Undefined for one of our own templates. */
export function importedAs(template: string): string | undefined {
  return IMPORTED.get(template)
}

export function bareAddress(url: string): string {
  return url.replace(/^https?:\/\/|\/$/g, '')
}

export function shortCommit(commit: string): string {
  return commit.slice(0, 7)
}

/** Why a mirror ended, in the server's code or the producer's own words. Empty if that only repeats its status. */
export function completion({ kind, reason, status }: Schemas['Run']): string {
  if (kind !== 'mirror' || !reason || reason === status) return ''
  return REASONS.get(reason) ?? reason
}

export function money(micros: number): string {
  return `$${(micros / 1e6).toFixed(micros > 0 && micros < 10_000 ? 4 : 2)}`
}

/** With cents and as much more as it takes, for amounts that must add up. */
export function exactMoney(micros: number): string {
  return DOLLARS.format(micros / 1e6)
}

/** Empty for a run that called no model. */
export function spending(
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
  if (tokens === 0) return priced && micros > 0 ? money(micros) : ''
  const cost = priced ? ` · ${money(micros)}` : ''
  return `${calls.some((call) => call.estimated) ? 'about ' : ''}${COMPACT.format(tokens)} tokens${cost}`
}

export function size(bytes: number): string {
  const [unit, name] = SIZES.find(([least]) => bytes >= least) ?? [1, 'B']
  return `${(bytes / unit).toLocaleString('en', { maximumFractionDigits: 1 })} ${name}`
}

export function count(number: number, thing: string): string {
  return `${number.toLocaleString('en')} ${thing}${number === 1 ? '' : 's'}`
}

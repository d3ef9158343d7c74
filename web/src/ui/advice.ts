// What the screens say about a refusal or a failed run, and where they send the user.
import type { ApiError } from '../api/client'
import { IS_GUEST } from '../api/guest'

type Remedy = [label: string, to: string]

/** Where the API's own hint speaks of commands, the screens have a button for it. */
const REMEDIES: Record<string, Remedy> = {
  no_model: ['Set up a model', '/models'],
  unknown_model: ['See the models', '/models'],
  active_runs_per_user: ['See your runs', '/runs'],
  project_busy: ['See your runs', '/runs'],
  no_credential: ['Connect GitHub', '/account'],
  not_found: ['Go to your projects', '/'],
}

/** What a member cannot do alone. */
const ASK: Record<string, string> = {
  out_of_credit: 'Ask an administrator for more, or use a key of your own.',
  monthly_budget: 'Ask an administrator to raise it, or use a key of your own.',
  unpriced_model: 'Ask an administrator to do so, or choose another model.',
}

const ADVICE = new Map([
  ['budget_spent', 'The dollar sign in the prompt box sets the next run’s budget.'],
  [
    'out_of_credit',
    'Once there is credit, another message goes on from here. Calls on a key of your own take none.',
  ],
  [
    'monthly_budget',
    'It starts afresh on the first of the month, in UTC. Calls on a key of your own do not count.',
  ],
  ['unpriced_model', 'Choose another model, or ask an administrator to give this one a price.'],
  [
    'builder_failed',
    'Try again, or choose another builder in the prompt box. If it goes on, tell an administrator.',
  ],
])

export function hintFor({ code, hint }: ApiError, admin: boolean): string | undefined {
  if (code === 'unknown_builder') return 'Choose who builds in the prompt box.'
  if (code === 'storage_quota')
    return 'Its owner can delete projects or runs, or ask an administrator for more room.'
  if (code === 'opens_data') return 'Open Publish to confirm that.'
  if (code === 'not_built') return 'Someone who can edit the project has to build it first.'
  if (code === 'git_refused' && hint)
    return 'Check the address, and that you have a token under Account that may use it.'
  if (!remedyFor(code, admin)) return hint
  return admin ? undefined : ASK[code]
}

/** For a refusal's code, and for a run's reason. */
export function moneyRemedy(code: string, admin: boolean): Remedy | undefined {
  if (IS_GUEST) return undefined
  if (code === 'out_of_credit')
    return admin ? ['Grant credit', '/members'] : ['See your usage', '/usage']
  if (code === 'monthly_budget')
    return admin ? ['Raise the budget', '/members'] : ['See your usage', '/usage']
  return code === 'unpriced_model' || code === 'token_limit'
    ? ['See the models', '/models']
    : undefined
}

export function remedyFor(code: string, admin: boolean): Remedy | undefined {
  if (IS_GUEST) return undefined
  return code === 'no_model' && !admin
    ? ['Add a key of your own', '/account']
    : (REMEDIES[code] ?? moneyRemedy(code, admin))
}

/** A worker is the operator's to start, so the server's own advice is of no use on a screen. */
export function runError(
  reason: string | null | undefined,
  error: string | null | undefined,
): string {
  if (reason !== 'no_worker') return error ?? ''
  return 'No worker was running to take this run. Try again, and tell an administrator if it goes on.'
}

/** What can be done about a failure, where its own words do not say all. */
export function advice(reason: string | null | undefined): string | undefined {
  return ADVICE.get(reason ?? '')
}

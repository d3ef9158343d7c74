// What the screens say about an API error or a failed run, and where they send the user.
import { ApiError } from '../api/client'
import { IS_SHARE_LINK } from './shareLink'

/** A link to the page where a problem can be fixed. */
interface HelpLink {
  label: string
  href: string
}

/** Links that replace the API's own hints, which speak of commands. */
const HELP_LINKS: Record<string, HelpLink> = {
  no_model: { label: 'Set up a model', href: '/models' },
  unknown_model: { label: 'See the models', href: '/models' },
  active_runs_per_user: { label: 'See your runs', href: '/runs' },
  project_busy: { label: 'See your runs', href: '/runs' },
  no_credential: { label: 'Connect GitHub', href: '/account' },
  not_found: { label: 'Go to your projects', href: '/' },
}

/** Hints for problems that only an administrator can fix. */
const MEMBER_HINTS: Record<string, string> = {
  out_of_credit: 'Ask an administrator for more, or use a key of your own.',
  monthly_budget: 'Ask an administrator to raise it, or use a key of your own.',
  unpriced_model: 'Ask an administrator to do so, or choose another model.',
}

const FAILURE_ADVICE = new Map([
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

/** Returns the sentence that follows an API error's message, if any. */
export function errorHint({ code, hint }: ApiError, admin: boolean): string | undefined {
  if (code === 'unknown_builder') return 'Choose who builds in the prompt box.'

  if (code === 'storage_quota') {
    return 'Its owner can delete projects or runs, or ask an administrator for more room.'
  }

  if (code === 'opens_data' || code === 'data_misfit') return 'Open Publish to confirm that.'
  if (code === 'not_built') return 'Someone who can edit the project has to build it first.'

  if (code === 'git_refused' && hint) {
    return 'Check the address, and that you have a token under Account that may use it.'
  }

  if (!helpLink(code, admin)) return hint
  return admin ? undefined : MEMBER_HINTS[code]
}

/** Returns the link for an error code or a run's failure reason that is about money. */
export function billingHelpLink(code: string, admin: boolean): HelpLink | undefined {
  if (IS_SHARE_LINK) return undefined

  const ownUsage = { label: 'See your usage', href: '/usage' }
  switch (code) {
    case 'out_of_credit':
      return admin ? { label: 'Grant credit', href: '/members' } : ownUsage
    case 'monthly_budget':
      return admin ? { label: 'Raise the budget', href: '/members' } : ownUsage
    case 'unpriced_model':
    case 'token_limit':
      return { label: 'See the models', href: '/models' }
    default:
      return undefined
  }
}

/** Returns the link for an API error's code, if there is a page that helps. */
export function helpLink(code: string, admin: boolean): HelpLink | undefined {
  if (IS_SHARE_LINK) return undefined
  if (code === 'no_model' && !admin) return { label: 'Add a key of your own', href: '/account' }
  return HELP_LINKS[code] ?? billingHelpLink(code, admin)
}

/**
 * Returns a failed run's message. The server's own text for a missing worker is replaced, since
 * only the operator can start one.
 */
export function runErrorMessage(
  reason: string | null | undefined,
  error: string | null | undefined,
): string {
  if (reason !== 'no_worker') return error ?? ''
  return 'No worker was running to take this run. Try again, and tell an administrator if it goes on.'
}

/** Returns what can be done about a run's failure, where its own message does not say. */
export function failureAdvice(reason: string | null | undefined): string | undefined {
  return FAILURE_ADVICE.get(reason ?? '')
}

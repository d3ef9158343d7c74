// The form that asks for a password reset link by mail.
import { useMutation } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { api, unwrap } from '../api/client'
import { takeFormData } from '../lib/forms'
import { EmailField } from './accountFields'
import { UnbrandedError } from './Unbranded'

/** Asks for the link. With `app`, the address of one of an app's pages, its guests get one too. */
export function ResetRequest({ app }: { app?: string }): ReactNode {
  const request = useMutation({
    mutationFn: (email: string) =>
      unwrap(api.POST('/api/v1/password-reset', { body: { email, app } })),
  })

  if (request.isSuccess) {
    return (
      <p className="notice good" role="status">
        Check your mail. If {request.variables} has an account, a link to set a new password is on
        its way.
      </p>
    )
  }

  return (
    <form
      className="stack"
      onSubmit={(event) => request.mutate(String(takeFormData(event).get('email')))}
    >
      <p className="muted">You will be mailed a link to set a new password.</p>
      <EmailField />
      <UnbrandedError error={request.error} />
      <button className="button primary" disabled={request.isPending}>
        Send the link
      </button>
    </form>
  )
}

// The fields that the sign-in, registration and invitation forms share.
import type { ReactNode } from 'react'
import { Field } from '../ui/controls'

export function EmailField(): ReactNode {
  return (
    <Field label="Email" name="email" type="email" autoComplete="username" required autoFocus />
  )
}

export function NameField(): ReactNode {
  return <Field label="Your name (optional)" name="name" autoComplete="name" />
}

export function PasswordField(): ReactNode {
  return (
    <Field
      label="Password"
      name="password"
      type="password"
      autoComplete="current-password"
      required
    />
  )
}

export function NewPasswordField({ autoFocus }: { autoFocus?: boolean }): ReactNode {
  return (
    <Field
      label="Password, of 10 characters or more"
      name="password"
      type="password"
      autoComplete="new-password"
      minLength={10}
      required
      autoFocus={autoFocus}
    />
  )
}

/** Returns what was typed into the email and password fields. */
export function readCredentials(form: FormData): { email: string; password: string } {
  return { email: String(form.get('email')), password: String(form.get('password')) }
}

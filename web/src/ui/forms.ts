// Forms that are sent by script.
import type { UseMutationResult } from '@tanstack/react-query'
import type { FormEvent } from 'react'

export function submitted(event: FormEvent<HTMLFormElement>): FormData {
  event.preventDefault()
  return new FormData(event.currentTarget)
}

/** Undefined for a field that is blank or absent. */
export function optional(form: FormData, name: string): string | undefined {
  return String(form.get(name) ?? '').trim() || undefined
}

/** The form is emptied once the server has taken it, so a refused one can be corrected. */
export function sendAndClear<T>(
  mutation: UseMutationResult<T, Error, FormData>,
): (event: FormEvent<HTMLFormElement>) => void {
  return (event) => {
    const form = event.currentTarget
    mutation.mutate(submitted(event), { onSuccess: () => form.reset() })
  }
}

// Helpers for forms that are submitted by script.
import type { UseMutationResult } from '@tanstack/react-query'
import type { FormEvent } from 'react'

/** Stops the browser's own submission, and returns the form's values. */
export function takeFormData(event: FormEvent<HTMLFormElement>): FormData {
  event.preventDefault()
  return new FormData(event.currentTarget)
}

/** Returns a field's trimmed value, or undefined if it is blank or absent. */
export function optionalField(form: FormData, name: string): string | undefined {
  return String(form.get(name) ?? '').trim() || undefined
}

/**
 * Returns a submit handler that resets the form only on success, so a refused one can be corrected.
 */
export function submitAndReset<T>(
  mutation: UseMutationResult<T, Error, FormData>,
): (event: FormEvent<HTMLFormElement>) => void {
  return (event) => {
    const form = event.currentTarget
    mutation.mutate(takeFormData(event), { onSuccess: () => form.reset() })
  }
}

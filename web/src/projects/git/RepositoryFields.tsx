// The fields that name a repository and one of its branches.
import { type ReactNode, useId, useState } from 'react'
import type { Schemas } from '../../api/client'
import { useBranches, useRepositories } from '../../api/git'
import { optionalField } from '../../lib/forms'
import { Field } from '../../ui/controls'

/** Reads the values of `RepositoryFields` from their form. */
export function readRepository(form: FormData): Schemas['NewRemote'] {
  return { url: String(form.get('url')).trim(), branch: optionalField(form, 'branch') }
}

/** Asks for a repository and a branch, and suggests the user's GitHub repositories. */
export function RepositoryFields(): ReactNode {
  const { data: repositories = [], error } = useRepositories()
  const [url, setUrl] = useState('')

  return (
    <>
      {error && (
        <p className="warning-text small-text">
          Your GitHub repositories cannot be listed. {error.message}
        </p>
      )}
      {repositories.length > 0 && (
        <label className="field">
          Your GitHub repositories
          <select
            value={repositories.some((repository) => repository.url === url) ? url : ''}
            onChange={(event) => setUrl(event.target.value)}
          >
            <option value="">Choose one, or give an address</option>
            {repositories.map((repository) => (
              <option key={repository.url} value={repository.url}>
                {repository.private ? `${repository.name} (private)` : repository.name}
              </option>
            ))}
          </select>
        </label>
      )}
      <Field
        label="Repository address"
        name="url"
        placeholder="https://… or owner/name on GitHub"
        autoCapitalize="off"
        spellCheck={false}
        required
        value={url}
        onChange={(event) => setUrl(event.target.value)}
      />
      <BranchField url={url.trim()} />
    </>
  )
}

/**
 * Asks for a branch. Suggestions are fetched on focus, so that no half-typed address is requested.
 */
export function BranchField({ url }: { url: string }): ReactNode {
  const list = useId()
  const [lookedUp, setLookedUp] = useState('')
  const branches = useBranches(lookedUp === url ? url : '').data

  return (
    <>
      <Field
        label="Branch, if not the default"
        name="branch"
        list={list}
        placeholder={branches?.default ?? ''}
        autoComplete="off"
        autoCapitalize="off"
        spellCheck={false}
        onFocus={() => setLookedUp(url)}
      />
      <datalist id={list}>
        {branches?.names.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </>
  )
}

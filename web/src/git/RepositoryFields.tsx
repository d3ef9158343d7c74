// The fields that name a repository and one of its branches.
import { type ReactNode, useId, useState } from 'react'
import type { Schemas } from '../api/client'
import { useBranches, useRepositories } from '../api/git'
import { Field } from '../ui/controls'
import { optional } from '../ui/forms'

export function chosenRepository(form: FormData): Schemas['NewRemote'] {
  return { url: String(form.get('url')).trim(), branch: optional(form, 'branch') }
}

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
            value={repositories.some((one) => one.url === url) ? url : ''}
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

/** The branches are looked up on entering the field, so that no half-typed address is ever asked. */
export function BranchField({ url }: { url: string }): ReactNode {
  const list = useId()
  const [asked, setAsked] = useState('')
  const branches = useBranches(asked === url ? url : '').data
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
        onFocus={() => setAsked(url)}
      />
      <datalist id={list}>
        {branches?.names.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </>
  )
}

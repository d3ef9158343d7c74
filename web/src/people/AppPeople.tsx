// The part of the Access dialog that lists an app's people, adds more, and shows a guest's link.
import { useMutation } from '@tanstack/react-query'
import { CircleAlert } from 'lucide-react'
import { type FormEvent, type ReactNode, useState } from 'react'
import { addPerson, type Person, usePeople } from '../api/people'
import type { Audiences } from '../api/sites'
import { useDebounced } from '../lib/hooks'
import { Field, SearchBox } from '../ui/controls'
import { SecretField } from '../ui/CopyField'
import { ErrorNotice, Loading, LoadMore } from '../ui/States'
import { granteeError, GranteeField } from './Grantee'
import { parseRoles, PersonRow } from './PersonRow'

/** A shorter list needs no search. */
const SEARCH_FROM = 6

/** Manages the members, groups and guests that an app is for. */
export function AppPeople({
  project,
  audiences,
}: {
  project: string
  audiences: Audiences
}): ReactNode {
  const [search, setSearch] = useState('')
  const searched = useDebounced(search.trim())
  const query = usePeople(project, searched)
  const people = query.data
  const isFiltered = search !== '' || searched !== '' || query.isPlaceholderData

  // The server returns a link only once, so it stays until another takes its place.
  const [linked, setLinked] = useState<Person>()

  function showLink(person: Person): void {
    if (person.url) setLinked(person)
  }

  return (
    <>
      <h3>People</h3>
      <p className="small-text muted">
        {audiences.site === 'chosen' || audiences.preview === 'chosen'
          ? 'They may open what is kept to chosen people, and the app is told their roles.'
          : 'The app is told their roles. To let in nobody else, select Chosen people above.'}
        {audiences.guestsAllowed && ' An outside address is invited as a guest.'}
      </p>
      <AddPerson project={project} onAdded={showLink} />
      {linked?.url && (
        <SecretField
          label={`${linked.status === 'invited' ? 'Invitation' : 'Reset'} link for ${linked.who}`}
          value={linked.url}
          note={linked.mailed ? 'It was also mailed to them.' : 'Send it to them yourself.'}
        />
      )}
      {people?.some(({ kind }) => kind === 'guest') && <GuestWarning audiences={audiences} />}
      {(isFiltered || (people && people.length >= SEARCH_FROM)) && (
        <SearchBox label="Search people" value={search} onChange={setSearch} />
      )}
      {!people && <Loading query={query} />}
      {people?.length === 0 && (
        <p className="muted">{isFiltered ? 'Nobody matches.' : 'Nobody has been added yet.'}</p>
      )}
      <ul className="list" aria-label="People">
        {people?.map((person) => (
          <PersonRow
            key={person.who}
            project={project}
            person={person}
            onChanged={showLink}
            onRemoved={() => setLinked((shown) => (shown?.who === person.who ? undefined : shown))}
          />
        ))}
      </ul>
      <LoadMore query={query} label="Show more people" />
    </>
  )
}

function AddPerson({
  project,
  onAdded,
}: {
  project: string
  onAdded: (person: Person) => void
}): ReactNode {
  const [who, setWho] = useState('')
  const [roles, setRoles] = useState('')
  const add = useMutation({
    mutationFn: (grantee: string) => addPerson(project, grantee, parseRoles(roles)),
    onSuccess(person) {
      setWho('')
      setRoles('')
      onAdded(person)
    },
  })

  function submit(event: FormEvent): void {
    event.preventDefault()
    add.mutate(who.trim())
  }

  return (
    <>
      <form className="inline-form add-grantee" onSubmit={submit}>
        <GranteeField value={who} onChange={setWho} />
        <Field
          label="Roles (optional)"
          placeholder="finance, office"
          value={roles}
          autoCapitalize="off"
          onChange={(event) => setRoles(event.target.value)}
        />
        <button className="button" disabled={add.isPending}>
          Add
        </button>
      </form>
      <ErrorNotice error={granteeError(add.error, add.variables)} />
    </>
  )
}

/** Says so if the app's guests cannot open its site. */
function GuestWarning({ audiences }: { audiences: Audiences }): ReactNode {
  const admitsGuests = (app: 'site' | 'preview'): boolean =>
    audiences[app] === 'chosen' || audiences[app] === 'public'
  if (audiences.guestsAllowed && admitsGuests('site')) return null

  const closed = admitsGuests('preview') ? 'the site' : 'the site or the preview'

  return (
    <div className="notice warning">
      <CircleAlert size={16} aria-hidden />
      <p>
        {audiences.guestsAllowed
          ? `Guests cannot open ${closed}. They get in only with Chosen people or Public.`
          : 'Guests cannot sign in, because this server no longer allows them.'}
      </p>
    </div>
  )
}

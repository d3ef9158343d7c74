// The dialog that shows a group's members.
import { useMutation, useQuery } from '@tanstack/react-query'
import { type ReactNode, useId, useState } from 'react'
import { invalidate, usePagedQuery } from '../../api/cache'
import { api, type Schemas, unwrap } from '../../api/client'
import { formatDateTime } from '../../lib/format'
import { useDebounced } from '../../lib/hooks'
import { Field } from '../../ui/controls'
import { Dialog, DoneButtonRow } from '../../ui/Dialog'
import { EmptyState, ErrorNotice, Loading, LoadMore } from '../../ui/States'

const SUGGESTIONS_SHOWN = 10

interface Props {
  group: Schemas['Group']
  onClose: () => void
}

/** Lists a group's members. Those of a local group can be added and removed. */
export function GroupMembers({ group: { name, source }, onClose }: Props): ReactNode {
  const isLocal = source === 'local'
  const members = usePagedQuery(['groupMembers', name], (cursor) =>
    unwrap(
      api.GET('/api/v1/groups/{name}/members', { params: { path: { name }, query: { cursor } } }),
    ),
  )
  const remove = useMutation({
    mutationFn: (email: string) =>
      unwrap(
        api.DELETE('/api/v1/groups/{name}/members/{email}', { params: { path: { name, email } } }),
      ),
    onSettled: refreshMemberships,
  })

  return (
    <Dialog
      title={`Members of ${name}`}
      description={
        isLocal
          ? 'Removing someone takes away, at once, what they had through this group.'
          : 'The identity provider decides who is in this group, so change it there. Only those who have signed in here are listed.'
      }
      width="medium"
      onClose={onClose}
    >
      {isLocal && <AddMember group={name} />}
      <ErrorNotice error={remove.error} />
      <div className="stack scrolling" tabIndex={isLocal ? undefined : 0}>
        {!members.data && <Loading query={members} />}
        {members.data?.length === 0 && <EmptyState title="Nobody is in this group." />}
        <ul className="list" aria-label="Members">
          {members.data?.map(({ id, email, expiresAt }) => (
            <li key={id} className="list-row">
              <div>
                <p className="strong clip">{email}</p>
                {expiresAt != null && (
                  <p className="muted small-text">
                    Until {formatDateTime(expiresAt)}, unless the provider confirms it again
                  </p>
                )}
              </div>
              {isLocal && (
                <button
                  type="button"
                  className="button small push"
                  aria-label={`Remove ${email}`}
                  disabled={remove.isPending}
                  onClick={() => remove.mutate(email)}
                >
                  Remove
                </button>
              )}
            </li>
          ))}
        </ul>
        <LoadMore query={members} label="Show more members" />
      </div>
      <DoneButtonRow onClose={onClose} />
    </Dialog>
  )
}

/** Refetches the session too, because it lists the administrator's own groups. */
function refreshMemberships(): Promise<void> {
  return invalidate('groups', 'groupMembers', 'session')
}

function AddMember({ group }: { group: string }): ReactNode {
  const [email, setEmail] = useState('')
  const q = useDebounced(email.trim())
  const listId = useId()

  const suggestions = useQuery({
    queryKey: ['members', { q }],
    queryFn: () =>
      unwrap(api.GET('/api/v1/users', { params: { query: { q, limit: SUGGESTIONS_SHOWN } } })),
  })
  const add = useMutation({
    mutationFn: () =>
      unwrap(
        api.PUT('/api/v1/groups/{name}/members/{email}', {
          params: { path: { name: group, email } },
        }),
      ),
    onSuccess() {
      setEmail('')
      return refreshMemberships()
    },
  })

  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault()
        add.mutate()
      }}
    >
      <div className="inline-form">
        <Field
          label="Email of a member"
          type="email"
          list={listId}
          autoComplete="off"
          required
          value={email}
          onChange={(event) => setEmail(event.target.value)}
        />
        <button className="button" disabled={add.isPending}>
          Add
        </button>
      </div>
      <datalist id={listId}>
        {suggestions.data?.items.map((member) => (
          <option key={member.id} value={member.email} />
        ))}
      </datalist>
      <ErrorNotice error={add.error} />
    </form>
  )
}

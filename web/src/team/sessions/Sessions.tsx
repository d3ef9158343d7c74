// Lists of the browsers in which someone is signed in: one's own, and a member's.
import { useMutation } from '@tanstack/react-query'
import type { ReactNode } from 'react'
import { invalidate, usePagedQuery } from '../../api/cache'
import { api, byId, type Schemas, unwrap } from '../../api/client'
import { formatDateTime } from '../../lib/format'
import { Dialog, type DialogControl, DoneButtonRow } from '../../ui/Dialog'
import { EmptyState, ErrorNotice, Loading, LoadMore } from '../../ui/States'
import { describeUserAgent } from './userAgent'

const METHOD_LABELS: Record<Schemas['SignInMethod'], string> = {
  password: 'Password',
  sso: 'Single sign-on',
  github: 'GitHub',
  link: 'One-time link',
}

/** Lists the user's own sessions, and ends any but the current one. */
export function OwnSessions(): ReactNode {
  const sessions = usePagedQuery(['sessions'], (cursor) =>
    unwrap(api.GET('/api/v1/sessions', { params: { query: { cursor } } })),
  )
  const endOne = useMutation({
    mutationFn: (id: string) => unwrap(api.DELETE('/api/v1/sessions/{id}', byId(id))),
    onSettled: () => invalidate('sessions'),
  })
  const endOthers = useMutation({
    mutationFn: () => unwrap(api.DELETE('/api/v1/sessions')),
    onSuccess: () => invalidate('sessions'),
  })

  return (
    <>
      <h2>Sessions</h2>
      <p className="muted">
        The browsers in which you are signed in. Signing one out also signs it out of your apps.
      </p>
      {!sessions.data && <Loading query={sessions} />}
      <ul className="list" aria-label="Sessions">
        {sessions.data?.map((session) => (
          <SessionRow key={session.id} session={session}>
            {session.current ? (
              <span className="badge push">this browser</span>
            ) : (
              <button
                type="button"
                className="button small push"
                aria-label={`Sign out ${describeUserAgent(session.userAgent)}`}
                disabled={endOne.isPending}
                onClick={() => endOne.mutate(session.id)}
              >
                Sign out
              </button>
            )}
          </SessionRow>
        ))}
      </ul>
      <LoadMore query={sessions} label="Show older sessions" />
      <ErrorNotice error={endOne.error ?? endOthers.error} />
      {sessions.data?.some(({ current }) => !current) && (
        <div className="row">
          <button
            type="button"
            className="button"
            disabled={endOthers.isPending}
            onClick={() => endOthers.mutate()}
          >
            Sign out all other browsers
          </button>
        </div>
      )}
    </>
  )
}

/** Shows an administrator a member's sessions, and ends them all. */
export function MemberSessions({
  member: { id, email },
  ...dialog
}: { member: Schemas['Member'] } & DialogControl): ReactNode {
  const sessions = usePagedQuery(['sessions', id], (cursor) =>
    unwrap(api.GET('/api/v1/users/{id}/sessions', { params: { path: { id }, query: { cursor } } })),
  )
  const endAll = useMutation({
    mutationFn: () => unwrap(api.DELETE('/api/v1/users/{id}/sessions', byId(id))),
    onSuccess: () => invalidate('sessions'),
  })

  return (
    <Dialog
      {...dialog}
      title={`Sessions of ${email}`}
      description="After you sign them out, their API tokens still work and they can sign in again. To prevent both, disable them."
      width="medium"
    >
      <div className="stack scrolling" tabIndex={0}>
        {!sessions.data && <Loading query={sessions} />}
        {sessions.data?.length === 0 && <EmptyState title="They are not signed in anywhere." />}
        <ul className="list" aria-label="Sessions">
          {sessions.data?.map((session) => (
            <SessionRow key={session.id} session={session} />
          ))}
        </ul>
        <LoadMore query={sessions} label="Show older sessions" />
      </div>
      <ErrorNotice error={endAll.error} />
      <DoneButtonRow onClose={dialog.onClose}>
        <button
          type="button"
          className="button danger apart"
          disabled={endAll.isPending || !sessions.data?.length}
          onClick={() => endAll.mutate()}
        >
          Sign out everywhere
        </button>
      </DoneButtonRow>
    </Dialog>
  )
}

function SessionRow({
  session: { userAgent, method, address, createdAt },
  children,
}: {
  session: Schemas['ActiveSession']
  children?: ReactNode
}): ReactNode {
  const facts = [method && METHOD_LABELS[method], address, `since ${formatDateTime(createdAt)}`]

  return (
    <li className="list-row">
      <div>
        <p className="strong clip" title={userAgent ?? undefined}>
          {describeUserAgent(userAgent)}
        </p>
        <p className="muted small-text">{facts.filter(Boolean).join(' · ')}</p>
      </div>
      {children}
    </li>
  )
}

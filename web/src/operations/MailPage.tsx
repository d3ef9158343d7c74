// The mail page.
import { useMutation } from '@tanstack/react-query'
import { Mail } from 'lucide-react'
import type { ReactNode } from 'react'
import { POLL_INTERVAL_MS, usePagedQuery } from '../api/cache'
import { api, type Schemas, unwrap } from '../api/client'
import { useSession } from '../api/session'
import { formatAgo, formatDateTime, pluralize } from '../lib/format'
import { Page } from '../ui/Layout'
import { EmptyState, ErrorNotice, Loading, LoadMore } from '../ui/States'

/** Shows an administrator whether the server's mail gets through. */
export function MailPage({ admin }: { admin: boolean }): ReactNode {
  const sendsMail = useSession().data?.mail

  return (
    <Page title="Mail">
      <div className="stack slim">
        <h1>Mail</h1>
        {!admin && <EmptyState title="Only an administrator can see the server’s mail." />}
        {admin && (sendsMail ? <MailQueue /> : <MailIsOff />)}
      </div>
    </Page>
  )
}

function MailIsOff(): ReactNode {
  return (
    <EmptyState icon={<Mail size={28} aria-hidden />} title="This server sends no mail.">
      <p>
        Invitations and reset links are shown for you to pass on, and nobody can reset their own
        password. To send mail, name an SMTP server under <code>[mail]</code> in the settings, and
        restart the server.
      </p>
    </EmptyState>
  )
}

function MailQueue(): ReactNode {
  const messages = usePagedQuery(
    ['mail'],
    (cursor) => unwrap(api.GET('/api/v1/mail', { params: { query: { cursor } } })),
    POLL_INTERVAL_MS,
  )
  const test = useMutation({
    mutationFn: () => unwrap(api.POST('/api/v1/mail/test')),
    onSuccess: () => messages.refetch(),
  })

  return (
    <>
      <div className="section-head">
        <p className="muted">The last week’s messages, without their text.</p>
        <button
          type="button"
          className="button"
          disabled={test.isPending}
          onClick={() => test.mutate()}
        >
          Send a test message
        </button>
      </div>
      <ErrorNotice error={test.error} />
      {messages.data ? <ErrorNotice error={messages.error} /> : <Loading query={messages} />}
      {messages.data?.length === 0 && <EmptyState title="No mail was sent in the last week." />}
      <ul className="list" aria-label="Messages">
        {messages.data?.map((message) => (
          <MessageRow key={message.id} message={message} />
        ))}
      </ul>
      <LoadMore query={messages} label="Show older messages" />
    </>
  )
}

function describeState({ state, fault }: Schemas['MailMessage']): string {
  if (state === 'delivered') return 'sent'
  if (state === 'failed') return 'failed'
  return fault ? 'retrying' : 'queued'
}

function MessageRow({ message }: { message: Schemas['MailMessage'] }): ReactNode {
  const { to, subject, fault, attempts, nextAttemptAt, createdAt } = message
  const facts = [
    `To ${to}`,
    formatAgo(createdAt),
    (fault || attempts > 1) && pluralize(attempts, 'attempt'),
    fault && nextAttemptAt && `next try ${formatDateTime(nextAttemptAt)}`,
  ]

  return (
    <li className="list-row">
      <div>
        <p className="strong">{subject}</p>
        <p className="muted small-text">{facts.filter(Boolean).join(' · ')}</p>
        {fault && <p className="bad-text small-text">{fault}</p>}
      </div>
      <span className={fault ? 'badge push warning-text' : 'badge push'}>
        {describeState(message)}
      </span>
    </li>
  )
}

// The groups page.
import * as Menu from '@radix-ui/react-dropdown-menu'
import { useMutation } from '@tanstack/react-query'
import { Ellipsis } from 'lucide-react'
import { type ReactNode, useRef, useState } from 'react'
import { invalidate, usePagedQuery } from '../../api/cache'
import { api, type Schemas, unwrap } from '../../api/client'
import { useSession } from '../../api/session'
import { pluralize } from '../../lib/format'
import { submitAndReset } from '../../lib/forms'
import { useDebounced } from '../../lib/hooks'
import { Confirm } from '../../ui/Confirm'
import { Field, IconButton, SearchBox } from '../../ui/controls'
import { Page } from '../../ui/Layout'
import { EmptyState, ErrorNotice, Loading, LoadMore } from '../../ui/States'
import { GroupMembers } from './GroupMembers'

/** Lets an administrator create, rename and delete groups, and choose their members. */
export function GroupsPage({ admin }: { admin: boolean }): ReactNode {
  return (
    <Page title="Groups">
      <div className="stack slim">
        <h1>Groups</h1>
        {admin ? (
          <>
            <NewGroup />
            <GroupList />
          </>
        ) : (
          <EmptyState title="Only an administrator can manage groups." />
        )}
      </div>
    </Page>
  )
}

function NewGroup(): ReactNode {
  const hasProvider = Boolean(useSession().data?.sso)
  const create = useMutation({
    mutationFn: (form: FormData) =>
      unwrap(api.POST('/api/v1/groups', { body: { name: String(form.get('name')) } })),
    onSuccess: () => invalidate('groups'),
  })

  return (
    <>
      <p className="muted">
        An owner can share a project with a group, or let it open an app.
        {hasProvider &&
          ' The identity provider’s groups appear as their members sign in, so do not create those here.'}
      </p>
      <form className="card stack padded" onSubmit={submitAndReset(create)}>
        <div className="inline-form">
          <Field label="Group name" name="name" placeholder="Finance" autoComplete="off" required />
          <button className="button primary" disabled={create.isPending}>
            Create group
          </button>
        </div>
        <ErrorNotice error={create.error} />
      </form>
    </>
  )
}

function GroupList(): ReactNode {
  const [search, setSearch] = useState('')
  const q = useDebounced(search.trim())
  const groups = usePagedQuery(['groups', 'list', q], (cursor) =>
    unwrap(api.GET('/api/v1/groups', { params: { query: { q, cursor } } })),
  )

  const isEmpty = groups.data?.length === 0 && !groups.isPlaceholderData
  if (isEmpty && !search && !q) return <EmptyState title="There are no groups yet." />

  return (
    <>
      <SearchBox label="Search groups" value={search} onChange={setSearch} />
      {!groups.data && <Loading query={groups} />}
      {isEmpty && q && <EmptyState title={`No group is named like “${q}”.`} />}
      <ul className="list" aria-label="Groups">
        {groups.data?.map((group) => (
          <GroupRow key={group.name} group={group} />
        ))}
      </ul>
      <LoadMore query={groups} label="Show more groups" />
    </>
  )
}

function GroupRow({ group }: { group: Schemas['Group'] }): ReactNode {
  const { name } = group
  const isLocal = group.source === 'local'
  const [openDialog, setOpenDialog] = useState<'members' | 'rename' | 'delete'>()
  const menuButton = useRef<HTMLButtonElement>(null)
  const params = { path: { name } }

  function close(): void {
    setOpenDialog(undefined)
  }

  async function rename(form: FormData): Promise<void> {
    const body = { name: String(form.get('name')) }
    await unwrap(api.PATCH('/api/v1/groups/{name}', { params, body }))
    close()
    await invalidate('groups', 'session')
  }

  async function remove(): Promise<void> {
    await unwrap(api.DELETE('/api/v1/groups/{name}', { params }))
    close()
    await invalidate('groups', 'session')
  }

  return (
    <li className="list-row">
      <div>
        <p className="strong clip">{name}</p>
        <p className="muted small-text">
          {pluralize(group.members, 'member')}
          {!isLocal && ' · managed by the identity provider'}
        </p>
      </div>
      <span className="row push">
        <button
          type="button"
          className="button small"
          aria-label={`Members of ${name}`}
          onClick={() => setOpenDialog('members')}
        >
          Members
        </button>
        <Menu.Root modal={false}>
          <Menu.Trigger asChild>
            <IconButton ref={menuButton} icon={Ellipsis} label={`More for ${name}`} />
          </Menu.Trigger>
          <Menu.Content className="menu" align="end" sideOffset={4}>
            {isLocal && <Menu.Item onSelect={() => setOpenDialog('rename')}>Rename</Menu.Item>}
            <Menu.Item onSelect={() => setOpenDialog('delete')}>Delete</Menu.Item>
          </Menu.Content>
        </Menu.Root>
      </span>
      {openDialog === 'members' && <GroupMembers group={group} onClose={close} />}
      {openDialog === 'rename' && (
        <Confirm
          title={`Rename “${name}”`}
          description="It keeps its members, and every right and role that it was given."
          confirmLabel="Rename group"
          nonDestructive
          onConfirm={rename}
          opener={menuButton}
          onClose={close}
        >
          <Field label="New name" name="name" defaultValue={name} autoComplete="off" required />
        </Confirm>
      )}
      {openDialog === 'delete' && (
        <Confirm
          title={`Delete “${name}”?`}
          description={
            isLocal
              ? 'Its members at once lose every project, app and role that they had through it.'
              : 'Its members at once lose every project, app and role that they had through it. The group comes back, without those, when one of them signs in.'
          }
          confirmLabel="Delete group"
          onConfirm={remove}
          opener={menuButton}
          onClose={close}
        />
      )}
    </li>
  )
}

// How the Access and Share dialogs ask for a person or a group, and how they show one.
import { type ReactNode, useId } from 'react'
import { hasErrorCode } from '../api/client'
import { GROUP_PREFIX, groupName, useGroupSuggestions } from '../api/people'
import { useSession } from '../api/session'
import { pluralize } from '../lib/format'
import { useDebounced } from '../lib/hooks'
import { Field } from '../ui/controls'

interface FieldProps {
  value: string
  onChange: (value: string) => void
}

/** Asks for an email address or `group:NAME`, and suggests the server's groups. */
export function GranteeField({ value, onChange }: FieldProps): ReactNode {
  const listId = useId()

  // Someone who has typed only a part of the prefix is looking for any group.
  const isNoName = GROUP_PREFIX.startsWith(value) || value.includes('@')
  const search = groupName(value) ?? (isNoName ? '' : value)
  const groups = useGroupSuggestions(useDebounced(search))

  return (
    <>
      <Field
        label="Email or group"
        placeholder="ada@example.com or group:NAME"
        title="An email address, or group:NAME"
        pattern=".+@.+|\s*group:.+"
        list={listId}
        value={value}
        autoComplete="off"
        autoCapitalize="off"
        spellCheck={false}
        required
        onChange={(event) => onChange(event.target.value)}
      />
      <datalist id={listId}>
        {groups.data?.map(({ name, members }) => (
          <option key={name} value={GROUP_PREFIX + name} label={pluralize(members, 'member')} />
        ))}
      </datalist>
    </>
  )
}

/** Rewords the error for a member or a group that does not exist, which is otherwise a bare 404. */
export function granteeError(error: Error | null, who = ''): Error | null {
  if (!hasErrorCode(error, 'not_found')) return error

  const group = groupName(who)
  return new Error(
    group === undefined
      ? `${who} is not a member. They must have joined or signed in once. To let an outsider use the app, add them under Access.`
      : `There is no group named “${group}”. Case matters, and an administrator creates groups.`,
  )
}

interface NameProps {
  who: string
  /** How many members it has, if it is a group. */
  members?: number | null
  /** More lines about them. */
  children?: ReactNode
}

/** Shows an address, or a group with its size. An empty group may be a typo, so it gets a warning. */
export function GranteeName({ who, members, children }: NameProps): ReactNode {
  const hasSso = useSession().data?.sso != null

  return (
    <div className="grantee">
      <p>
        <span className="strong">{groupName(who) ?? who}</span>
        {members != null && (
          <span className="muted"> · group of {pluralize(members, 'member')}</span>
        )}
      </p>
      {members === 0 && (
        <p className="small-text warning-text">
          Nobody is in this group yet.
          {hasSso &&
            ' A group of the identity provider fills as its members sign in, so check the spelling and the case.'}
        </p>
      )}
      {children}
    </div>
  )
}

// A site's custom domains, and the DNS records that each needs.
import { useMutation } from '@tanstack/react-query'
import { type ReactNode, useRef, useState } from 'react'
import type { Schemas } from '../api/client'
import { addDomain, removeDomain, verifyDomain } from '../api/sites'
import { submitAndReset } from '../lib/forms'
import { Confirm } from '../ui/Confirm'
import { Collapsible, Field } from '../ui/controls'
import { CopyField } from '../ui/CopyField'
import { AppLink } from '../ui/links'
import { ErrorNotice } from '../ui/States'

type Domain = Schemas['Domain']

/** Adds, verifies and removes a site's custom domains. */
export function Domains({ project, domains }: { project: string; domains: Domain[] }): ReactNode {
  const add = useMutation({
    mutationFn: (form: FormData) => addDomain(project, String(form.get('name')).trim()),
  })
  return (
    <>
      <h3>Custom domains</h3>
      <ul className="list" aria-label="Custom domains">
        {domains.map((domain) => (
          <DomainRow key={domain.name} project={project} domain={domain} />
        ))}
      </ul>
      <form className="inline-form" onSubmit={submitAndReset(add)}>
        <Field
          label="A domain of your own"
          name="name"
          placeholder="www.example.com"
          autoCapitalize="off"
          spellCheck={false}
          required
        />
        <button className="button" disabled={add.isPending}>
          Add
        </button>
      </form>
      <ErrorNotice error={add.error} />
    </>
  )
}

function DomainRow({ project, domain }: { project: string; domain: Domain }): ReactNode {
  const { name, url, verified } = domain
  const [removing, setRemoving] = useState(false)
  const button = useRef<HTMLButtonElement>(null)
  const verify = useMutation({ mutationFn: () => verifyDomain(project, name) })

  return (
    <li className="stack domain">
      <div className="row">
        <span className="row wrap">
          <span className="strong">{verified ? <AppLink url={url}>{name}</AppLink> : name}</span>
          <span className={verified ? 'badge' : 'badge warning-text'}>
            {verified ? 'Verified' : 'Not verified'}
          </span>
        </span>
        <button
          ref={button}
          type="button"
          className="button small push"
          aria-label={`Remove ${name}`}
          onClick={() => setRemoving(true)}
        >
          Remove
        </button>
      </div>
      {verified ? (
        <Collapsible className="aside" summary="DNS records">
          <DnsRecords domain={domain} />
        </Collapsible>
      ) : (
        <>
          <p className="muted small-text">
            Add these two records at your DNS provider. The first proves that the domain is yours,
            and the second leads visitors here.
          </p>
          <DnsRecords domain={domain} />
          <ErrorNotice error={verify.error} />
          <div className="row">
            <button
              type="button"
              className="button"
              disabled={verify.isPending}
              onClick={() => verify.mutate()}
            >
              {verify.isPending ? 'Verifying…' : 'Verify'}
            </button>
          </div>
        </>
      )}
      {removing && (
        <Confirm
          title={`Remove ${name}?`}
          description="It no longer leads to the site. Adding it again takes a new TXT record."
          confirmLabel="Remove domain"
          onConfirm={() => removeDomain(project, name)}
          opener={button}
          onClose={() => setRemoving(false)}
        />
      )}
    </li>
  )
}

function recordType(target: string): string {
  if (target.startsWith('[')) return 'AAAA'
  return /^[\d.]+$/.test(target) ? 'A' : 'CNAME'
}

function DnsRecords({
  domain: { name, recordName, recordValue, target },
}: {
  domain: Domain
}): ReactNode {
  const type = recordType(target)
  return (
    <div className="records">
      <CopyField label="TXT name" value={recordName} />
      <CopyField label="TXT value" value={recordValue} />
      <CopyField label={`${type} name`} value={name} />
      <CopyField label={`${type} value`} value={target.replace(/[[\]]/g, '')} />
    </div>
  )
}

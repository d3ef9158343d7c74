// What a producer says about a run or a step. Only an http or https address becomes a link.
import { GitPullRequest } from 'lucide-react'
import type { ReactNode } from 'react'

function isWebAddress(value: string): boolean {
  return /^https?:\/\/\S+$/i.test(value) && URL.canParse(value)
}

/** Lists the labels of a run or a step. */
export function Labels({ labels = {} }: { labels?: Record<string, string> }): ReactNode {
  const entries = Object.entries(labels)
  if (entries.length === 0) return null

  return (
    <dl className="labels">
      {entries.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>
            {isWebAddress(value) ? (
              <a href={value} className="link" target="_blank" rel="noreferrer noopener">
                {value}
              </a>
            ) : (
              value
            )}
          </dd>
        </div>
      ))}
    </dl>
  )
}

/** Links to the pull request that a run opened. */
export function PullRequestLink({ url }: { url?: string | null }): ReactNode {
  if (!url || !isWebAddress(url)) return null
  const number = /\/(?:pulls?|merge_requests|pull-requests)\/(\d{1,9})(?:$|[/?#])/.exec(url)?.[1]

  return (
    <a
      href={url}
      title={url}
      className="row link pull-request"
      target="_blank"
      rel="noreferrer noopener"
    >
      <GitPullRequest size={14} aria-hidden />
      Pull request{number && ` #${number}`}
    </a>
  )
}

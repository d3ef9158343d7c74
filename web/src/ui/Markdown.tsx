// Renders a model's Markdown.
import { memo, type ReactNode } from 'react'
import ReactMarkdown, { type Components } from 'react-markdown'
import remarkGfm from 'remark-gfm'
import { TailList } from './controls'

/**
 * A longer block is shown as plain text, since parsing it again for every delta would stall the
 * page.
 */
const MAX_BLOCK_CHARS = 10_000
const PLUGINS = [remarkGfm]

function SafeLink({ href, children }: { href?: string; children?: ReactNode }): ReactNode {
  if (!/^(https?:\/\/|mailto:)/i.test(href ?? '')) return children
  return (
    <a href={href} target="_blank" rel="noreferrer noopener">
      {children}
    </a>
  )
}

function Heading({ children }: { children?: ReactNode }): ReactNode {
  return <p className="strong">{children}</p>
}

const COMPONENTS: Components = {
  a: SafeLink,
  img: ({ src, alt }) => <SafeLink href={src}>{alt || 'picture'}</SafeLink>,
  input: ({ checked }) => (checked ? '☑' : '☐'),
  ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((level) => [`h${level}`, Heading])),
}

const Block = memo(function Block({ text }: { text: string }): ReactNode {
  if (text.length > MAX_BLOCK_CHARS) return <p className="plain">{text}</p>
  return (
    <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
      {text}
    </ReactMarkdown>
  )
})

/**
 * Splits text at blank lines outside fences and lists, so that only the last block is parsed again
 * as text streams in.
 */
function splitBlocks(text: string): string[] {
  const found: string[] = []
  let fenced = false
  for (const part of text.split(/\n\n(?=\S)(?![-*+] |\d+[.)] )/)) {
    if (fenced) found[found.length - 1] += `\n\n${part}`
    else found.push(part)
    if ((part.match(/^ {0,3}```/gm)?.length ?? 0) % 2 === 1) fenced = !fenced
  }

  return found
}

/**
 * Renders untrusted Markdown. Raw HTML stays text and an image becomes a link, so nothing is loaded
 * from elsewhere.
 */
export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  return (
    <div className="markdown">
      <TailList items={splitBlocks(text)} limit={60}>
        {(block, index) => <Block key={index} text={block} />}
      </TailList>
    </div>
  )
})

// A model's Markdown. Raw HTML stays text, and a picture becomes a link, so nothing is loaded from elsewhere.
import { memo, type ReactNode } from 'react'
import ReactMarkdown, { type Components } from 'react-markdown'
import remarkGfm from 'remark-gfm'
import { Tail } from './controls'

/** Past this a block is shown as it is: parsing it again for every delta would stall the page. */
const LONGEST_BLOCK = 10_000
const PLUGINS = [remarkGfm]

function Outside({ href, children }: { href?: string; children?: ReactNode }): ReactNode {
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
  a: Outside,
  img: ({ src, alt }) => <Outside href={src}>{alt || 'picture'}</Outside>,
  input: ({ checked }) => (checked ? '☑' : '☐'),
  ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((level) => [`h${level}`, Heading])),
}

const Block = memo(function Block({ text }: { text: string }): ReactNode {
  if (text.length > LONGEST_BLOCK) return <p className="plain">{text}</p>
  return (
    <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS}>
      {text}
    </ReactMarkdown>
  )
})

/** Split at blank lines outside fences and lists, so that only the last block is parsed again as text streams in. */
function blocks(text: string): string[] {
  const found: string[] = []
  let fenced = false
  for (const part of text.split(/\n\n(?=\S)(?![-*+] |\d+[.)] )/)) {
    if (fenced) found[found.length - 1] += `\n\n${part}`
    else found.push(part)
    if ((part.match(/^ {0,3}```/gm)?.length ?? 0) % 2 === 1) fenced = !fenced
  }
  return found
}

export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  return (
    <div className="markdown">
      <Tail items={blocks(text)} limit={60}>
        {(block, index) => <Block key={index} text={block} />}
      </Tail>
    </div>
  )
})

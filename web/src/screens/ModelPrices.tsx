// The optional part of the form that adds a model: its prices, and the other names that agents may call.
import type { ReactNode } from 'react'
import type { Schemas } from '../api/client'
import { Field } from '../ui/controls'
import { optional } from '../ui/forms'

const PRICES = { input: 'Input', output: 'Output', cache_read: 'Cache read', cache_write: 'Cache write' }

export function ModelPrices(): ReactNode {
  return (
    <details className="aside">
      <summary>Prices and other names</summary>
      <div className="stack">
        <p>In dollars per million tokens. Budgets and credits need a price, which well-known models have already.</p>
        <div className="prices">
          {Object.entries(PRICES).map(([name, label]) => (
            <Field key={name} label={`${label} price`} name={name} type="number" min={0} step="any" />
          ))}
        </div>
        <Field label="Other names that outside agents may call" name="pattern" placeholder="claude-*" />
      </div>
    </details>
  )
}

export function readPrices(form: FormData): Pick<Schemas['NewModel'], 'price' | 'pattern'> {
  const given = Object.keys(PRICES).filter((name) => form.get(name))
  if (given.length > 0 && !(given.includes('input') && given.includes('output')))
    throw new Error('A price needs both its input and its output figure. Either may be 0.')
  const rates = Object.fromEntries(given.map((name) => [name, Number(form.get(name))]))
  return {
    price: given.length > 0 ? { input: 0, output: 0, ...rates } : undefined,
    pattern: optional(form, 'pattern'),
  }
}

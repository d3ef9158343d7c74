// The optional part of the forms that add and edit a model: its prices, and the other names that
// agents may call.
import type { ReactNode } from 'react'
import type { Schemas } from '../api/client'
import type { ModelDetails } from '../api/models'
import { optionalField } from '../lib/forms'
import { Field } from '../ui/controls'

const RATE_LABELS = {
  input: 'Input',
  output: 'Output',
  cache_read: 'Cache read',
  cache_write: 'Cache write',
}
const RATES = Object.keys(RATE_LABELS) as (keyof typeof RATE_LABELS)[]

/**
 * Asks for a model's prices. A built-in price is only a placeholder: as a value it would be stored,
 * and no release could correct it.
 */
export function ModelPrices({ model }: { model?: ModelDetails }): ReactNode {
  return (
    <details className="aside">
      <summary>Prices and other names</summary>
      <div className="stack">
        <p>
          In dollars per million tokens. Well-known models have a price already. One with none is
          bounded in tokens, and cannot be used with credits or a chosen budget.
        </p>
        <div className="prices">
          {RATES.map((name) => (
            <Field
              key={name}
              label={`${RATE_LABELS[name]} price`}
              name={name}
              type="number"
              min={0}
              step="any"
              defaultValue={model?.price?.[name] ?? ''}
              placeholder={model?.price ? undefined : model?.builtInPrice?.[name]?.toString()}
            />
          ))}
        </div>
        <Field
          label="Other names that outside agents may call"
          name="pattern"
          placeholder="claude-*"
          defaultValue={model?.pattern ?? ''}
        />
      </div>
    </details>
  )
}

/** Reads the values of `ModelPrices` from their form, and throws if a price is incomplete. */
export function readPrices(form: FormData): Pick<Schemas['NewModel'], 'price' | 'pattern'> {
  const given = RATES.filter((name) => form.get(name))
  if (given.length > 0 && !(given.includes('input') && given.includes('output'))) {
    throw new Error('A price needs both its input and its output figure. Either may be 0.')
  }

  const rates = Object.fromEntries(given.map((name) => [name, Number(form.get(name))]))

  return {
    price: given.length > 0 ? { input: 0, output: 0, ...rates } : undefined,
    pattern: optionalField(form, 'pattern'),
  }
}

/**
 * Returns the new price: undefined if no rate changed, and null if all were emptied. Rates that the
 * form does not show are kept.
 */
export function readPriceChange(
  form: FormData,
  before: ModelDetails['price'],
): ModelDetails['price'] {
  const { price } = readPrices(form)
  if (RATES.every((name) => (price?.[name] ?? null) === (before?.[name] ?? null))) return undefined
  if (!price) return null
  return { ...before, cache_read: null, cache_write: null, ...price }
}

import { useState } from 'react'
import type { DocOf } from '@/lib/collections'
import { useCollection, useSummary, useVisitor } from '@/lib/useCollection'

const PAGE = 25
const whole = new Intl.NumberFormat('en')

export default function App() {
  const visitor = useVisitor()
  const [search, setSearch] = useState('')
  const [limit, setLimit] = useState(PAGE)
  const [failure, setFailure] = useState('')
  const stock = useCollection('items', { search, order: 'sku', limit })
  const [total] = useSummary('items', { search, sum: 'quantity' }).items

  // The version keeps two people who take one at the same time from counting as one.
  function change(item: DocOf<'items'>, fields: { quantity: number } | { price: number }) {
    setFailure('')
    stock.update(item.id, fields, item._version).catch((error: Error) => setFailure(error.message))
  }

  function reprice(item: DocOf<'items'>) {
    const answer = prompt('New price', String(item.price))
    if (answer) change(item, { price: Number(answer) })
  }

  const problem = failure || stock.error?.message
  return (
    <main className="mx-auto grid max-w-4xl gap-4 p-6 text-slate-800">
      <header className="flex items-baseline justify-between">
        <h1 className="text-2xl font-semibold">Stock</h1>
        {visitor && <p className="text-sm text-slate-500">Signed in as {visitor.email}</p>}
      </header>

      <input
        type="search"
        aria-label="Search"
        placeholder="Search"
        className="rounded border p-2"
        onChange={(event) => setSearch(event.target.value)}
      />
      {total && (
        <p role="status">
          Items: {whole.format(total.count)}. Units: {whole.format(total.sum ?? 0)}.
        </p>
      )}
      {problem && (
        <p role="alert" className="text-red-700">
          {problem}
        </p>
      )}

      <table className="w-full text-left text-sm">
        <thead>
          <tr>
            {['SKU', 'Name', 'Aisle', 'Quantity', 'Price', 'Actions'].map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {stock.items.map((item) => (
            <tr key={item.id} className="h-9 border-t border-slate-200">
              <td>{item.sku}</td>
              <td className="whitespace-pre-line">{item.name}</td>
              <td>{item.aisle}</td>
              <td>{item.quantity}</td>
              <td>{item.price.toFixed(2)}</td>
              <td className="space-x-3 *:underline">
                {item.quantity > 0 && (
                  <button onClick={() => change(item, { quantity: item.quantity - 1 })}>
                    Take one
                  </button>
                )}
                {visitor?.roles.includes('buyer') && (
                  <button onClick={() => reprice(item)}>Reprice</button>
                )}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {total && total.count > limit && (
        <button className="underline" onClick={() => setLimit(limit + PAGE)}>
          Show more
        </button>
      )}
    </main>
  )
}

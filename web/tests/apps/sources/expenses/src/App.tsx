import { type FormEvent, useState } from 'react'
import { collection, type DocOf, upload } from '@/lib/collections'
import { useCollection, useSummary, useVisitor } from '@/lib/useCollection'

const claims = collection('claims')
const euros = new Intl.NumberFormat('en', { style: 'currency', currency: 'EUR' })

export default function App() {
  const visitor = useVisitor()
  const [search, setSearch] = useState('')
  const [failure, setFailure] = useState('')
  const list = useCollection('claims', { search })
  const totals = useSummary('claims', { groupBy: 'status', sum: 'amount' })

  async function attempt(action: () => Promise<unknown>) {
    setFailure('')
    await action().catch((error: Error) => setFailure(error.message))
  }

  function submit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault()
    const form = event.currentTarget
    const values = new FormData(form)
    const file = values.get('receipt') as File

    void attempt(async () => {
      const receipt = file.size > 0 ? (await upload(file)).id : undefined
      const what = String(values.get('what'))
      await claims.create({ what, amount: Number(values.get('amount')), receipt })
      form.reset()
    })
  }

  function decide(claim: DocOf<'claims'>, status: 'approved' | 'refused') {
    void attempt(() => claims.update(claim.id, { status }, claim._version))
  }

  const problem = failure || list.error?.message
  return (
    <main className="mx-auto grid max-w-3xl gap-6 p-6 text-slate-800">
      <header className="flex items-baseline justify-between">
        <h1 className="text-2xl font-semibold">Expenses</h1>
        {visitor && <p className="text-sm text-slate-500">Signed in as {visitor.email}</p>}
      </header>

      <ul aria-label="Totals" className="flex gap-3">
        {totals.items.map(({ group, sum }) => (
          <li key={group} className="rounded-lg bg-slate-100 px-4 py-2">
            {euros.format(sum ?? 0)} {group}
          </li>
        ))}
      </ul>

      {visitor?.member && (
        <form onSubmit={submit} className="flex flex-wrap items-end gap-3 text-sm">
          <label className="grid">
            What for
            <input name="what" required className="rounded border p-2" />
          </label>
          <label className="grid">
            Amount
            <input
              name="amount"
              type="number"
              step="0.01"
              min="0"
              required
              className="w-28 rounded border p-2"
            />
          </label>
          <label className="grid">
            Receipt
            <input name="receipt" type="file" className="w-52 py-2" />
          </label>
          <button className="rounded bg-slate-800 px-4 py-2 text-white">Claim</button>
        </form>
      )}

      {problem && (
        <p role="alert" className="text-red-700">
          {problem}
        </p>
      )}

      <input
        type="search"
        aria-label="Search"
        placeholder="Search"
        className="rounded border p-2"
        onChange={(event) => setSearch(event.target.value)}
      />
      {!list.loading && !list.error && list.items.length === 0 && <p>No claims.</p>}
      <ul aria-label="Claims" className="divide-y divide-slate-200">
        {list.items.map((claim) => (
          <li key={claim.id} className="flex items-center gap-4 py-3">
            <p className="flex-1">
              {claim.what}: {euros.format(claim.amount)}, {claim.status}
              <span className="block text-sm text-slate-500">{claim._creatorEmail}</span>
            </p>
            {claim.receipt && (
              <a href={claims.fileUrl(claim, 'receipt')} className="underline">
                {claim._files?.receipt?.name}
              </a>
            )}
            {visitor?.roles.includes('finance') && claim.status === 'open' && (
              <>
                <button onClick={() => decide(claim, 'approved')} className="text-green-700">
                  Approve
                </button>
                <button onClick={() => decide(claim, 'refused')} className="text-red-700">
                  Refuse
                </button>
              </>
            )}
          </li>
        ))}
      </ul>
    </main>
  )
}

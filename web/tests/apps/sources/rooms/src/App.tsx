import { type FormEvent, useState } from 'react'
import { batch, DataError, type DocOf } from '@/lib/collections'
import { useCollection, useVisitor } from '@/lib/useCollection'

type Booking = DocOf<'bookings'>

const ROOMS: Booking['room'][] = ['Attic', 'Garden']
const HOURS = [9, 10, 11, 12, 13, 14, 15, 16]
const clock = (hour: number) => `${String(hour).padStart(2, '0')}:00`

export default function App() {
  const visitor = useVisitor()
  const [day, setDay] = useState(() => new Date().toISOString().slice(0, 10))
  const [failure, setFailure] = useState('')
  const at = (hour: number) => `${day}T${clock(hour)}`
  const bookings = useCollection('bookings', { where: { slot: { gte: at(0), lte: at(23) } } })
  const notes = useCollection('notes', { where: { to: visitor?.id ?? '' } })

  async function attempt(action: Promise<unknown>) {
    setFailure('')
    await action.catch((error: Error) => {
      const isTaken = error instanceof DataError && error.code === 'not_unique'
      setFailure(isTaken ? 'That room is taken then.' : error.message)
    })
  }

  // A meeting gets all of its hours or none.
  function book(event: FormEvent<HTMLFormElement>) {
    event.preventDefault()
    const values = new FormData(event.currentTarget)
    const from = Number(values.get('from'))
    const hours = HOURS.filter((hour) => hour >= from && hour < from + Number(values.get('hours')))
    const fields = {
      room: values.get('room') as Booking['room'],
      topic: String(values.get('about')),
    }

    void attempt(
      batch(
        hours.map((hour) => ({
          op: 'create',
          collection: 'bookings',
          fields: { ...fields, slot: at(hour) },
        })),
      ),
    )
  }

  function retitle(booking: Booking) {
    const answer = prompt('What is it about?', booking.topic)
    if (answer) void attempt(bookings.update(booking.id, { topic: answer }, booking._version))
  }

  function askToSwap(booking: Booking) {
    const text = prompt('Only its owner will see your note.')
    if (text && booking._creator) void attempt(notes.create({ to: booking._creator, text }))
  }

  function cell(room: string, hour: number) {
    const booking = bookings.items.find((item) => item.room === room && item.slot === at(hour))
    if (!booking) return null

    const isMine = booking._creator === visitor?.id
    return (
      <div className="flex gap-3 rounded bg-teal-50 px-2 py-1">
        <p className="flex-1">{booking.topic}</p>
        {isMine && <button onClick={() => retitle(booking)}>Edit</button>}
        {!isMine && <button onClick={() => askToSwap(booking)}>Ask to swap</button>}
        {(isMine || visitor?.roles.includes('office')) && (
          <button onClick={() => attempt(bookings.remove(booking.id))}>Cancel</button>
        )}
      </div>
    )
  }

  const problem = failure || bookings.error?.message
  return (
    <main className="mx-auto grid max-w-3xl gap-6 p-6 text-slate-800">
      <header className="flex items-baseline justify-between">
        <h1 className="text-2xl font-semibold">Rooms</h1>
        {visitor && <p className="text-sm text-slate-500">Signed in as {visitor.email}</p>}
      </header>

      <form onSubmit={book} className="flex flex-wrap gap-3 text-sm *:rounded *:border *:p-2">
        <input
          aria-label="Day"
          type="date"
          value={day}
          onChange={(event) => event.target.value && setDay(event.target.value)}
        />
        <select aria-label="Room" name="room">
          {ROOMS.map((room) => (
            <option key={room}>{room}</option>
          ))}
        </select>
        <select aria-label="From" name="from">
          {HOURS.map((hour) => (
            <option key={hour} value={hour}>
              {clock(hour)}
            </option>
          ))}
        </select>
        <input aria-label="Hours" name="hours" type="number" min="1" max="8" defaultValue="1" />
        <input aria-label="About" placeholder="About" name="about" required />
        <button className="bg-slate-800 text-white">Book</button>
      </form>

      {problem && (
        <p role="alert" className="text-red-700">
          {problem}
        </p>
      )}

      <ul aria-label="Notes for you">
        {notes.items.map((note) => (
          <li key={note.id} className="flex gap-3 rounded bg-amber-50 p-2">
            <p className="flex-1">{note.text}</p>
            <button onClick={() => attempt(notes.remove(note.id))}>Dismiss</button>
          </li>
        ))}
      </ul>

      <table className="w-full table-fixed text-left text-sm">
        <thead>
          <tr>
            <th className="w-16">Time</th>
            {ROOMS.map((room) => (
              <th key={room}>{room}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {HOURS.map((hour) => (
            <tr key={hour} className="h-10 border-t border-slate-200">
              <th scope="row">{clock(hour)}</th>
              {ROOMS.map((room) => (
                <td key={room} aria-label={`${room} at ${clock(hour)}`}>
                  {cell(room, hour)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </main>
  )
}

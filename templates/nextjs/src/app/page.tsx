export default function Home() {
  return <main className="grid min-h-screen place-items-center text-neutral-500">Nothing here yet.</main>
}

//! A Next.js app that a static export would refuse.

use super::{call, export, messages};
use crate::support::*;

const LAYOUT: &str = "import { Analytics } from '@vercel/analytics/next'
    export default ({ children }) => <html><body>{children}<Analytics /></body></html>";
/// With `?go`, it moves on as a click would, and leaves a mark that a page load would lose.
const FRONT: &str = "'use client'
    import { useEffect } from 'react'
    import { useRouter } from 'next/navigation'
    export default function Front() {
      const router = useRouter()
      useEffect(() => {
        if (location.search) { window.mark = 'kept'; router.push('/orders/B-2') }
      }, [])
      return <h1>Front <a href='/account'>Account</a></h1>
    }";
const ORDER: &str = "'use client'
    import { useEffect, useState } from 'react'
    import { useParams } from 'next/navigation'
    export default function Order() {
      const [mark, setMark] = useState('unknown')
      useEffect(() => setMark(window.mark ?? 'none'), [])
      return <h1>{`Order ${useParams().id}, mark ${mark}`}</h1>
    }";
/// Nothing links to its page.
const POST: &str = "import { notFound } from 'next/navigation'
    const posts = [{ slug: 'green-tea', title: 'All about tea' }]
    export default async function Post({ params }) {
      const { slug } = await params
      return <h1>{(posts.find((post) => post.slug === slug) ?? notFound()).title}</h1>
    }";
const MIDDLEWARE: &str = "import { NextResponse } from 'next/server'
    export const config = { matcher: '/private' }
    export const middleware = (request) => NextResponse.redirect(new URL('/', request.url))";

fn manifest() -> Value {
    json!({"dependencies": {
        "@vercel/analytics": "1.6.1",
        "next": "15.5.31",
        "react": "19.2.0",
        "react-dom": "19.2.0",
    }})
}

#[tokio::test]
async fn a_v0_export_with_dynamic_routes_server_code_and_analytics_previews() {
    let files = [
        ("app/layout.js", LAYOUT),
        ("app/page.js", FRONT),
        ("app/orders/[id]/page.js", ORDER),
        ("app/posts/[slug]/page.js", POST),
        (
            "app/account/page.js",
            "export default () => { throw new Error('no database') }",
        ),
        (
            "app/private/page.js",
            "export default () => <h1>For members</h1>",
        ),
        ("middleware.js", MIDDLEWARE),
        (
            "app/api/mail/route.js",
            "throw new Error('no key')\nexport function POST() {}",
        ),
        (
            "app/api/menu/route.js",
            "export function GET() { return Response.json(['tea']) }",
        ),
    ];

    let kiln = Kiln::start([]).await;
    let (project, log) = kiln.import(export(manifest(), &files)).await;
    let preview = log.preview();
    kiln.open_preview(&project).await;

    for (path, heading) in [
        ("/orders/A-1", "Order A-1, mark none"),
        ("/?go", "Order B-2, mark kept"),
        ("/posts/green-tea", "All about tea"),
    ] {
        let page = render(&format!("{preview}{path}")).await;
        assert_has(&page, &format!("<h1>{heading}</h1>"));
    }

    let load = |path| {
        let request = kiln.app(reqwest::Method::GET, preview, path);
        read(request.header("accept", "text/html"))
    };
    assert_eq!(load("/posts/coffee").await.0, 404);
    assert_has(&load("/account").await.1, "This page needs a server");
    assert_has(
        &load("/orders/%22%3E%3Cb%3E").await.1,
        "Order %22%3E%3Cb%3E,",
    );

    let (_, private) = load("/private").await;
    assert_has(&private, "url=/\"");
    assert!(!private.contains("For members"));
    assert_eq!(call(&kiln, preview, "/private.rsc").await.0, 404);

    assert_eq!(call(&kiln, preview, "/api/menu").await.1, r#"["tea"]"#);
    assert_eq!(call(&kiln, preview, "/api/mail").await.0, 404);

    assert_eq!(log.problem("old_host")["severity"], "info");
    assert_has(&messages(&log, "old_host"), "/_vercel/insights/script.js");
    assert_has(
        &messages(&log, "server_page"),
        "/account: Error: no database",
    );
    assert_has(&messages(&log, "server_code"), "do: app/api/mail/route.js.");
    assert_has(&messages(&log, "server_code"), "middleware");
}

#[tokio::test]
async fn a_build_whose_worker_dies_of_a_signal_is_tried_again_with_less_memory() {
    let config = "module.exports = {
        experimental: { webpackBuildWorker: true },
        webpack(config) {
          if (!process.env.APPKILN_SAVE_MEMORY) process.kill(process.pid, 'SIGSEGV')
          return config
        },
    }";
    let files = [
        ("next.config.js", config),
        ("pages/index.js", "export default () => <h1>Front</h1>"),
    ];

    let kiln = Kiln::without_browser("", []).await;
    let (_, log) = kiln.import(export(manifest(), &files)).await;

    assert_has(&kiln.visit(log.preview()).await, "<h1>Front</h1>");
}

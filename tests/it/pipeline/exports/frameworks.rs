//! Apps that build with Vite, and have no index.html at their root or use much memory.

use super::{call, export, messages};
use crate::support::*;

#[tokio::test]
async fn a_tanstack_start_export_previews_reloads_its_routes_and_names_what_stayed_behind() {
    let manifest = json!({
        "type": "module",
        "scripts": {"build": "vite build"},
        "dependencies": {
            "@tanstack/react-router": "1.170.18",
            "@tanstack/react-start": "1.168.32",
            "@vitejs/plugin-react": "5.2.0",
            "nitro": "3.0.260603-beta",
            "react": "19.2.0",
            "react-dom": "19.2.0",
            "vite": "8.1.5",
        },
    });
    let config = "import { tanstackStart } from '@tanstack/react-start/plugin/vite'
        import react from '@vitejs/plugin-react'
        import { nitro } from 'nitro/vite'
        export default { plugins: [tanstackStart(), nitro({ preset: 'cloudflare-module' }), react()] }";
    let router = "import { createRouter } from '@tanstack/react-router'
        import { routeTree } from './routeTree.gen'
        export const getRouter = () => createRouter({ routeTree })";
    let root = "import * as router from '@tanstack/react-router'
        import { createRootRoute, HeadContent, Outlet, Scripts } from '@tanstack/react-router'
        export const Route = createRootRoute({
          component: () => <main id={router.useLocation().pathname}><Outlet /></main>,
          shellComponent: ({ children }) =>
            <html><head><HeadContent /></head><body>{children}<Scripts /></body></html> })";
    let front = "import { createFileRoute, Link } from '@tanstack/react-router'
        import logo from '../logo.png.asset.json'
        export const Route = createFileRoute('/')({ component: () =>
          <h1>Front<img src={logo.url} /><Link to='/stock'>Stock</Link></h1> })";
    let item = "import { createFileRoute } from '@tanstack/react-router'
        export const Route = createFileRoute('/items/$id')({
          loader: ({ params }) => `Item ${params.id}`,
          component: () => <h1>{Route.useLoaderData()}</h1> })";
    let stock = "import { createFileRoute } from '@tanstack/react-router'
        import { createServerFn } from '@tanstack/react-start'
        const count = createServerFn().handler(() => 'server-only text')
        export const Route = createFileRoute('/stock')({
          loader: () => count(), component: () => <h1>{Route.useLoaderData()}</h1> })";
    let pointer = r#"{"url": "/__l5e/assets-v1/0a1b-2c3d/logo.png"}"#;

    let kiln = Kiln::start([]).await;
    let files = [
        ("vite.config.ts", config),
        ("src/router.tsx", router),
        ("src/routes/__root.tsx", root),
        ("src/routes/index.tsx", front),
        ("src/routes/items.$id.tsx", item),
        ("src/routes/stock.tsx", stock),
        ("src/logo.png.asset.json", pointer),
    ];
    let (project, log) = kiln.import(export(manifest, &files)).await;
    let preview = log.preview();
    kiln.open_preview(&project).await;

    assert_has(&render(preview).await, "Front<img");
    let reloaded = render(&format!("{preview}/items/7")).await;
    assert_has(&reloaded, ">Item 7</h1>");
    assert_has(&reloaded, "id=\"/items/7\"");
    assert_eq!(call(&kiln, preview, "/_serverFn/abc").await.0, 404);

    assert_has(&messages(&log, "server_code"), "server functions");
    assert_eq!(log.problem("server_code")["path"], "src/routes/stock.tsx");
    assert_eq!(log.problem("server_code")["remedy"]["kind"], "askAgent");
    assert_has(
        &messages(&log, "server_call"),
        "/stock calls a server function",
    );

    assert_eq!(log.problem("left_behind")["severity"], "info");
    assert_has(&messages(&log, "left_behind"), "stayed behind at Lovable");
    assert_has(&messages(&log, "left_behind"), "logo.png");
    assert_eq!(messages(&log, "missing_file"), "");
}

#[tokio::test]
async fn a_react_router_app_keeps_its_loaders_data_and_its_routes_under_a_base_path() {
    let manifest = json!({
        "type": "module",
        "scripts": {"build": "react-router build"},
        "dependencies": {
            "@react-router/dev": "7.13.2",
            "@react-router/node": "7.13.2",
            "isbot": "5.1.31",
            "react": "19.2.0",
            "react-dom": "19.2.0",
            "react-router": "7.13.2",
            "vite": "7.1.7",
        },
    });
    let config = "import { reactRouter } from '@react-router/dev/vite'
        export default { plugins: [reactRouter()], esbuild: { jsx: 'automatic' } }";
    let routes = "import { index, route } from '@react-router/dev/routes'
        export default [index('front.tsx'), route('posts/:slug', 'post.tsx'),
          route('notes/:id', 'note.tsx'), route('orders', 'orders.tsx')]";
    let root = "import { Outlet, Scripts } from 'react-router'
        export const Layout = ({ children }) => <html><body>{children}<Scripts /></body></html>
        export default () => <Outlet />";
    // With `?go`, it follows its link as a click would.
    let front = "import { useEffect } from 'react'
        import { Link, useNavigate } from 'react-router'
        export default function Front() {
          const navigate = useNavigate()
          useEffect(() => { if (location.search) navigate('/posts/tea') }, [])
          return <Link to='/posts/tea'>Front</Link>
        }";
    let post = "export const loader = ({ params }) => `Post about ${params.slug}`
        export default ({ loaderData }) => <h1>{loaderData}</h1>";
    let note = "export default ({ params }) => <h1>{`Note ${params.id}`}</h1>";
    let orders = "export function loader() { throw new Error('no database') }
        export default () => <h1>Orders</h1>";

    let settings = format!("[preview]\norigin = 'http://{}'", free_address());
    let kiln = Kiln::with(&settings, []).await;
    let files = [
        ("vite.config.ts", config),
        ("app/routes.ts", routes),
        ("app/root.tsx", root),
        ("app/front.tsx", front),
        ("app/post.tsx", post),
        ("app/note.tsx", note),
        ("app/orders.tsx", orders),
    ];
    let (_, log) = kiln.import(export(manifest, &files)).await;
    let preview = log.preview();

    for (path, heading) in [
        ("posts/tea", "Post about tea"),
        ("?go", "Post about tea"),
        ("notes/42", "Note 42"),
    ] {
        let page = render(&format!("{preview}{path}")).await;
        assert_has(&page, &format!("<h1>{heading}</h1>"));
    }
    assert_has(&messages(&log, "server_page"), "/orders: no database");
}

#[tokio::test]
async fn a_vite_5_app_with_three_js_builds_with_the_default_memory_limit() {
    let manifest = json!({
        "type": "module",
        "dependencies": {"@vitejs/plugin-react-swc": "3.7.1", "three": "0.158.0", "vite": "5.4.19"},
    });
    // The buffer stands for the rest of a large app, which takes less than half of the limit.
    let config = "import react from '@vitejs/plugin-react-swc'
        const ballast = { name: 'ballast', renderStart() { globalThis.kept = Buffer.alloc(800 << 20) } }
        export default { root: 'client', plugins: [react(), ballast] }";
    let page = "<title>3D</title><body><script type=module src=./main.ts></script>";
    let main = "import * as three from 'three'
        document.body.append(`Length ${new three.Vector3(3, 4, 0).length()}`)";

    let kiln = Kiln::start([]).await;
    let files = [
        ("vite.config.ts", config),
        ("client/index.html", page),
        ("client/main.ts", main),
    ];
    let (project, log) = kiln.import(export(manifest, &files)).await;
    kiln.open_preview(&project).await;

    assert_has(&render(log.preview()).await, "Length 5");
}

#[tokio::test]
async fn the_app_of_a_replit_monorepo_is_built_with_its_catalog_and_its_libraries() {
    let settings = "packages:\n  - artifacts/*\n  - lib/*\ncatalog:\n  vite: 5.4.19\n  ms: 2.1.1\n";
    let app = json!({
        "name": "@workspace/shop",
        "type": "module",
        "devDependencies": {"vite": "catalog:", "@workspace/time": "workspace:*"},
    });
    let library = json!({
        "name": "@workspace/time",
        "exports": {".": "./index.ts"},
        "dependencies": {"ms": "catalog:"},
    });
    let server = json!({"name": "@workspace/api", "dependencies": {"unused": "file:../none"}});
    let config = "if (!process.env.PORT || !process.env.BASE_PATH) throw new Error('not set')
        export default { base: process.env.BASE_PATH }";
    let page = "<title>Shop</title><body><script type=module>
        import { hour } from '@workspace/time'
        document.body.append(`An hour has ${hour}`)
        fetch('/api/stock')</script>";

    let kiln = Kiln::start([]).await;
    let files = [
        ("pnpm-workspace.yaml", settings),
        ("artifacts/api/package.json", &server.to_string()),
        ("artifacts/api/app.ts", "import express from 'express'"),
        ("artifacts/shop/package.json", &app.to_string()),
        ("artifacts/shop/vite.config.ts", config),
        ("artifacts/shop/index.html", page),
        ("lib/time/package.json", &library.to_string()),
        (
            "lib/time/index.ts",
            "import ms from 'ms'\nexport const hour = ms('1h')",
        ),
    ];
    let manifest = json!({"scripts": {"build": "pnpm -r run build"}});
    let (project, log) = kiln.import(export(manifest, &files)).await;
    kiln.open_preview(&project).await;

    assert_has(&render(log.preview()).await, "An hour has 3600000");
    assert_has(
        &messages(&log, "left_out"),
        "only the app in artifacts/shop",
    );
    assert_has(&messages(&log, "server_code"), "artifacts/api/app.ts");
    assert_has(&messages(&log, "server_call"), "calls /api/stock");
}

//! Apps that were made elsewhere keep their own toolchain. Each is laid out as that builder's
//! exports are.

use base64::prelude::{BASE64_STANDARD, Engine as _};

use crate::support::*;

const TAILWIND: &str = "@tailwind base;\n@tailwind components;\n@tailwind utilities;\n";
const POSTCSS: &str = "export default { plugins: { tailwindcss: {}, autoprefixer: {} } }\n";
const TSCONFIG: &str = r#"{
  "compilerOptions": {
    /* Bundler mode */
    "target": "ES2020", "lib": ["ES2020", "DOM"], "module": "ESNext",
    "moduleResolution": "bundler", "jsx": "react-jsx", "allowImportingTsExtensions": true,
    "noEmit": true, "skipLibCheck": true, "baseUrl": ".", "paths": {"@/*": ["./src/*"]},
  },
  "include": ["src"]
}"#;

/// Returns a zip of an app on Vite 5, React 18 and Tailwind 3, with `more` files added. The app is
/// in a folder, and has Windows line ends.
fn vite_app(plugin: &str, more: &[(&str, &str)]) -> Vec<u8> {
    let plugin_version = if plugin.ends_with("swc") {
        "^3.5.0"
    } else {
        "^4.3.1"
    };
    let manifest = json!({
        "name": "starter",
        "private": true,
        "type": "module",
        "scripts": {"dev": "vite", "build": "vite build"},
        "dependencies": {"react": "^18.2.0", "react-dom": "^18.2.0", "react-router-dom": "^6.26.2"},
        "devDependencies": {
            plugin: plugin_version,
            "vite": "^5.4.1",
            "typescript": "^5.5.3",
            "@types/react": "^18.3.3",
            "@types/react-dom": "^18.3.0",
            "tailwindcss": "^3.4.11",
            "postcss": "^8.4.47",
            "autoprefixer": "^10.4.20",
        },
    });

    let config = format!(
        "import {{ defineConfig }} from 'vite'\n\
         import react from '{plugin}'\n\
         import path from 'path'\n\
         export default defineConfig(() => ({{ server: {{ host: '::', port: 8080 }}, \
         plugins: [react()],\n\
         resolve: {{ alias: {{ '@': path.resolve(__dirname, './src') }} }} }}))\n"
    );
    let main = "import { version } from 'react'\n\
        import { createRoot } from 'react-dom/client'\n\
        import { BrowserRouter, Route, Routes } from 'react-router-dom'\n\
        import logo from '@/assets/mön logo.png'\n\
        import './index.css'\n\
        const home = <h1 className=\"text-brand\">\
        <img src={logo} alt=\"\" />{`React ${version} ${import.meta.env.VITE_GREETING}`}</h1>\n\
        createRoot(document.getElementById('root')!).render(\n\
        <BrowserRouter><Routes><Route path=\"/\" element={home} />\
        <Route path=\"/about\" element={<p>About us</p>} /></Routes></BrowserRouter>)\n";
    let files = [
        ("package.json", &*format!("{manifest:#}")),
        ("vite.config.ts", &config),
        (
            "index.html",
            "<!doctype html>\n\
             <title>App</title>\n\
             <div id=\"root\"></div>\n\
             <script type=\"module\" src=\"/src/main.tsx\"></script>\n",
        ),
        ("postcss.config.js", POSTCSS),
        (
            "tailwind.config.ts",
            "export default { content: ['./src/**/*.tsx'], \
             theme: { extend: { colors: { brand: '#123456' } } } }\n",
        ),
        (
            "tsconfig.json",
            r#"{"files": [], "references": [{"path": "./tsconfig.app.json"}]}"#,
        ),
        ("tsconfig.app.json", TSCONFIG),
        (
            "src/vite-env.d.ts",
            "/// <reference types=\"vite/client\" />\n",
        ),
        ("src/index.css", TAILWIND),
        ("src/main.tsx", main),
        ("node_modules/react/index.js", "throw 1"),
    ];

    let mut entries = Vec::new();
    for (name, text) in files.iter().chain(more) {
        entries.push((
            format!("project/{name}"),
            text.replace('\n', "\r\n").into_bytes(),
        ));
    }
    let logo = BASE64_STANDARD.decode(PNG).unwrap();
    entries.push(("project/src/assets/mön logo.png".to_owned(), logo));

    zipped(entries)
}

#[tokio::test]
async fn a_lovable_export_builds_with_its_locked_versions_its_variables_and_the_agents_changes() {
    let change = file(
        "src/index.css",
        &format!("{TAILWIND}.added {{ @apply text-brand; }}\n"),
    );
    let kiln = Kiln::start([Reply::text(change)]).await;
    let lock = json!({"lockfileVersion": 3, "packages": {
        "node_modules/react": {"version": "18.2.0", "resolved": "http://127.0.0.1:1/react.tgz"},
        "node_modules/react-dom": {"version": "18.2.0"},
    }});
    let locks = [
        ("package-lock.json", &*format!("{lock:#}")),
        ("bun.lockb", "\0\x01"),
        (".env", "VITE_GREETING=file\n"),
    ];

    let (project, log) = kiln
        .import(vite_app("@vitejs/plugin-react-swc", &locks))
        .await;
    kiln.open_preview(&project).await;
    assert_has(&render(log.preview()).await, "React 18.2.0 file");
    assert_eq!(
        kiln.get(&format!("/projects/{project}")).await["template"],
        "imported-vite"
    );

    let refused = kiln
        .cli(&format!("projects variables {project} PATH=/x"))
        .await;
    assert_has(&refused.stderr, "VITE_");

    let printed = kiln
        .cli(&format!(
            "projects variables {project} VITE_GREETING=$(hello)=\"'"
        ))
        .await
        .ok()
        .stdout;
    assert_eq!(printed, "VITE_GREETING=$(hello)=\"'\n");

    let preview = kiln.ask(&project).await.preview().to_owned();
    let page = render(&preview).await;
    assert_has(&page, "React 18.2.0 $(hello)=\"'");

    let sheet = page.split('"').find(|part| part.ends_with(".css")).unwrap();
    let (_, styles) = read(kiln.app(reqwest::Method::GET, &preview, sheet)).await;
    assert_has(&styles, ".added{--tw-text-opacity");

    let exported = unzipped(&kiln.export(&project, "").await);
    assert!(!exported.contains_key("pnpm-lock.yaml"));
    assert_eq!(exported["bun.lockb"], b"\0\x01");
}

#[tokio::test]
async fn a_bolt_export_finds_its_routes_under_a_base_path() {
    let kiln = Kiln::with(
        &format!("[preview]\norigin = 'http://{}'", free_address()),
        [],
    )
    .await;
    let more = [
        (".bolt/config.json", r#"{"template": "bolt-vite-react-ts"}"#),
        (
            "yarn.lock",
            "react@^18.2.0:\n  version \"18.3.0\"\n\nreact-dom@^18.2.0:\n  version \"18.3.0\"\n",
        ),
    ];

    let (_, log) = kiln.import(vite_app("@vitejs/plugin-react", &more)).await;

    assert_has(&render(log.preview()).await, "React 18.3.0");
    assert_has(
        &render(&format!("{}about", log.preview())).await,
        "About us",
    );
}

#[tokio::test]
async fn a_v0_export_builds_as_a_static_site_with_its_fonts_and_its_own_pages() {
    let manifest = json!({
        "name": "my-v0-project",
        "private": true,
        "scripts": {"dev": "next dev", "build": "next build", "lint": "next lint"},
        "dependencies": {
            "next": "^15.2.4",
            "react": "^19",
            "react-dom": "^19",
            "autoprefixer": "^10.4.20",
        },
        "devDependencies": {
            "@types/node": "^22",
            "@types/react": "^19",
            "postcss": "^8",
            "tailwindcss": "^3.4.17",
            "typescript": "^5",
        },
    });

    let layout = "import { Inter } from 'next/font/google'\n\
        import './globals.css'\n\
        const inter = Inter({ subsets: ['latin'] })\n\
        export default function Layout({ children }: { children: React.ReactNode }) {\n\
        return <html lang=\"en\"><body className={inter.className}>{children}</body></html>\n\
        }\n";
    let page = |heading: &str| {
        format!(
            "export default function Page() {{ return <h1 className=\"p-4\">{heading}</h1> }}\n"
        )
    };
    let kiln = Kiln::start([]).await;
    let archive = zipped([
        ("package.json", &*manifest.to_string()),
        (
            "pnpm-lock.yaml",
            "lockfileVersion: '9.0'\n\nsettings:\n  autoInstallPeers: true\n",
        ),
        (
            "next.config.mjs",
            "export default { eslint: { ignoreDuringBuilds: true }, \
             typescript: { ignoreBuildErrors: true } }\n",
        ),
        ("postcss.config.mjs", POSTCSS),
        (
            "tailwind.config.ts",
            "export default { content: ['./app/**/*.tsx'] }\n",
        ),
        (
            "tsconfig.json",
            &TSCONFIG
                .replace("react-jsx", "preserve")
                .replace("[\"src\"]", "[\"next-env.d.ts\", \"**/*.tsx\"]"),
        ),
        ("app/globals.css", TAILWIND),
        ("app/layout.tsx", layout),
        ("app/page.tsx", &page("Front")),
        ("app/pricing/page.tsx", &page("Prices")),
        ("app/not-found.tsx", &page("Lost")),
    ]);

    let (project, log) = kiln.import(archive).await;
    kiln.open_preview(&project).await;
    assert_has(&render(log.preview()).await, "Front");

    let site = kiln.site(&project, "from-v0").await;
    for (path, expected_status, heading) in [("/pricing", 200, "Prices"), ("/nowhere", 404, "Lost")]
    {
        let request = kiln.app(reqwest::Method::GET, &site, path);
        let (status, body) = read(request.header("accept", "text/html")).await;

        assert_eq!(status, expected_status, "{body}");
        assert_has(&body, &format!(">{heading}</h1>"));
    }
}

#[tokio::test]
async fn any_other_app_is_built_by_its_own_script() {
    let kiln = Kiln::start([]).await;
    let manifest = json!({
        "scripts": {
            "build": "mkdir build && node make.js > build/index.html",
            "postinstall": "exit 1",
        },
        "overrides": {"ms": "file:../ms"},
    });

    let (_, log) = kiln
        .import(zipped([
            ("package.json", &*manifest.to_string()),
            ("make.js", "console.log(`<h1>${6 * 7}</h1>`)"),
        ]))
        .await;

    assert_has(&kiln.visit(log.preview()).await, "<h1>42</h1>");
    assert_has(text(&log.problem("left_out")["message"]), "overrides");
}

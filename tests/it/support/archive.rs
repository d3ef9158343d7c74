//! Archives to import, and what an export holds.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};
use std::path::Path;

use reqwest::{Method, RequestBuilder};

use super::{Home, Kiln, Log, Value, json, kiln::Output, send_json, text};

/// Builds a zip archive from names and contents.
pub fn zipped(entries: impl IntoIterator<Item = (impl ToString, impl AsRef<[u8]>)>) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        zip.start_file(name.to_string(), zip::write::SimpleFileOptions::default())
            .unwrap();
        zip.write_all(bytes.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Builds a `.tar.gz`. A name such as `a -> b` is a link. Names are not checked.
pub fn tarred(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(
        Vec::new(),
        flate2::Compression::fast(),
    ));
    for (name, content) in entries {
        let mut header = tar::Header::new_gnu();
        let (name, target) = name.split_once(" -> ").unwrap_or((name, ""));
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(if target.is_empty() {
            tar::EntryType::Regular
        } else {
            tar::EntryType::Symlink
        });

        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.append(&header, content.as_bytes()).unwrap();
    }

    tar.into_inner().unwrap().finish().unwrap()
}

/// Returns the paths and contents of the files of benches/app.
pub fn bench_app() -> Vec<(String, Vec<u8>)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/app");
    let files = walkdir::WalkDir::new(&root)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let named = |path: &Path| {
        path.strip_prefix(&root)
            .unwrap()
            .to_str()
            .unwrap()
            .to_owned()
    };

    files
        .map(|entry| (named(entry.path()), std::fs::read(entry.path()).unwrap()))
        .collect()
}

/// Returns the files of a zip archive, without the folder that wraps them.
pub fn unzipped(zip: &[u8]) -> BTreeMap<String, Vec<u8>> {
    let mut zip = zip::ZipArchive::new(Cursor::new(zip)).unwrap();
    let mut files = BTreeMap::new();

    for index in 0..zip.len() {
        let mut file = zip.by_index(index).unwrap();
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).unwrap();

        let path = file.name().unwrap().split_once('/').unwrap().1.to_owned();
        files.insert(path, bytes);
    }

    files
}

impl Kiln {
    /// Builds a request that imports an archive.
    pub fn importing(&self, archive: Vec<u8>) -> RequestBuilder {
        self.api(Method::POST, "/projects/import").body(archive)
    }

    /// Imports an archive, and returns the project's id and the log of its first run.
    pub async fn import(&self, archive: Vec<u8>) -> (String, Log) {
        let (status, started) = send_json(self.importing(archive)).await;
        assert_eq!(status, 202, "{started}");
        (
            text(&started["project"]["id"]).to_owned(),
            self.follow(text(&started["run"]["id"])).await.log().await,
        )
    }

    /// Downloads a project's export.
    pub async fn export(&self, project: &str, query: &str) -> Vec<u8> {
        let response = self
            .api(Method::GET, &format!("/projects/{project}/export{query}"))
            .send()
            .await
            .unwrap();
        response
            .error_for_status()
            .unwrap()
            .bytes()
            .await
            .unwrap()
            .into()
    }

    /// Lists the files of the head version.
    pub async fn files(&self, project: &str) -> Value {
        self.get(&format!("/projects/{project}/files")).await
    }

    /// Starts a publication, and follows it to its end.
    pub async fn publish(&self, project: &str, body: Value) -> Log {
        self.finish(
            self.api(Method::POST, &format!("/projects/{project}/publish"))
                .json(&body),
        )
        .await
    }

    /// Publishes the head version for everyone, and returns the site's URL.
    pub async fn site(&self, project: &str, name: &str) -> String {
        let log = self
            .publish(project, json!({"name": name, "audience": "public"}))
            .await
            .ended("succeeded", "published");
        log.each("site", "siteUrl")[0].to_owned()
    }

    /// Runs a command against this server. `words` is split at spaces.
    pub async fn cli(&self, words: &str) -> Output {
        Home::finish(&mut self.client(&words.split(' ').collect::<Vec<_>>()), "").await
    }
}

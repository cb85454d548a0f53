//! An empty bucket in MinIO, or an empty file system in Hadoop.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::Arc;

use futures::TryStreamExt;
use hdfs_native_object_store::HdfsObjectStoreBuilder;
use object_store::aws::AmazonS3Builder;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use planish_io::store::{block_on, runtime};

use super::server::{Server, free_ports};
use super::{aws_env, installed};
use crate::support::Folder;

const LOG4J: &str = "log4j.rootLogger=INFO, out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.SimpleLayout";

pub struct Store {
    /// The URL of its root, with no slash at the end.
    pub url: String,
    /// The variables that lead a child to it.
    pub env: Vec<(String, String)>,
    /// A client that shares no code with planish's reading and writing.
    pub client: Arc<dyn ObjectStore>,
    /// The last one holds the data.
    servers: Vec<Server>,
    is_ready: Box<dyn Fn(&str) -> bool + Send + Sync>,
    folder: Folder,
}

impl Store {
    /// `None` if the test is to be left out.
    pub fn minio() -> Option<Self> {
        let mut command = Command::new(installed("minio")?.join("minio"));
        let (folder, [port]) = (Folder::new(), free_ports());
        std::fs::create_dir_all(folder.path("data/bucket")).unwrap();
        command.args(["server", "--address", &format!("127.0.0.1:{port}"), "data"]);
        command.current_dir(folder.path("")).env("HOME", folder.path(""));
        command.envs([("MINIO_UPDATE", "off"), ("MINIO_BROWSER", "off")]);
        command.envs([("MINIO_ROOT_USER", "testkey"), ("MINIO_ROOT_PASSWORD", "testsecret")]);

        let endpoint = format!("http://127.0.0.1:{port}");
        let client = AmazonS3Builder::new()
            .with_endpoint(&endpoint)
            .with_allow_http(true)
            .with_bucket_name("bucket")
            .with_access_key_id("testkey")
            .with_secret_access_key("testsecret");
        let is_healthy = move || {
            let (mut server, mut status) = (TcpStream::connect(("127.0.0.1", port))?, [0; 12]);
            server.write_all(b"GET /minio/health/cluster HTTP/1.0\r\nHost: minio\r\n\r\n")?;
            server.read_exact(&mut status).map(|()| status.ends_with(b"200"))
        };
        let mut store = Self {
            url: "s3://bucket".to_owned(),
            env: aws_env("S3", &endpoint),
            client: Arc::new(client.build().unwrap()),
            servers: vec![Server::spawn(command)],
            is_ready: Box::new(move |_| is_healthy().unwrap_or(false)),
            folder,
        };
        store.wait();
        Some(store)
    }

    /// A NameNode and a DataNode. `None` if the test is to be left out.
    pub fn hadoop() -> Option<Self> {
        let class_path = format!("conf:{}/lib/*", installed("hadoop")?.display());
        let [name, name_web, data, data_web, data_ipc] =
            free_ports().map(|port| format!("127.0.0.1:{port}"));
        let (url, folder) = (format!("hdfs://{name}"), Folder::new());
        let data_folder = folder.path("data").display().to_string();
        let settings = [
            ("fs.defaultFS", &*url),
            ("hadoop.tmp.dir", &data_folder),
            ("dfs.replication", "1"),
            ("dfs.blocksize", "6m"),
            ("dfs.permissions.enabled", "false"),
            ("dfs.namenode.http-address", &name_web),
            ("dfs.datanode.hostname", "127.0.0.1"),
            ("dfs.datanode.address", &data),
            ("dfs.datanode.http.address", &data_web),
            ("dfs.datanode.ipc.address", &data_ipc),
        ];
        let property = |(name, value)| {
            format!("<property><name>{name}</name><value>{value}</value></property>")
        };
        let site = format!("<configuration>{}</configuration>", settings.map(property).concat());
        let folder = folder
            .with("conf/core-site.xml", &site)
            .with("conf/hdfs-site.xml", &site)
            .with("conf/log4j.properties", LOG4J);
        for page in ["hdfs", "datanode", "static"] {
            std::fs::create_dir_all(folder.path("conf/webapps").join(page)).unwrap();
        }
        let java = |class: &str| {
            let mut java = Command::new("java");
            java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx512m", "-cp"]);
            java.arg(&class_path).arg(format!("org.apache.hadoop.hdfs.server.{class}"));
            java.current_dir(folder.path(""));
            java
        };
        let formatted = java("namenode.NameNode").args(["-format", "-force"]).output().unwrap();
        assert!(formatted.status.success(), "{}", String::from_utf8_lossy(&formatted.stdout));

        let servers = ["namenode.NameNode", "datanode.DataNode"].map(java).map(Server::spawn);
        let client = HdfsObjectStoreBuilder::new().with_io_runtime(runtime().handle().clone());
        let mut store = Self {
            client: Arc::new(client.with_url(&url).build().unwrap()),
            url,
            env: vec![("HADOOP_CONF_DIR".into(), folder.path("conf").display().to_string())],
            servers: servers.into(),
            is_ready: Box::new(|log| log.contains("Successfully sent block report")),
            folder,
        };
        store.wait();
        Some(store)
    }

    fn wait(&mut self) {
        self.servers.last_mut().unwrap().wait(&self.is_ready);
    }

    /// Kills the server that holds the data, and starts it again after `meanwhile`.
    pub fn outage<T>(&mut self, meanwhile: impl FnOnce(&Self) -> T) -> T {
        self.servers.last_mut().unwrap().kill();
        let outcome = meanwhile(self);
        self.servers.last_mut().unwrap().respawn();
        self.wait();
        outcome
    }

    pub fn put(&self, key: &str, content: impl AsRef<[u8]>) {
        let content = content.as_ref().to_vec().into();
        block_on(self.client.put(&Path::parse(key).unwrap(), content)).unwrap();
    }

    pub fn get(&self, key: &str) -> Vec<u8> {
        let key = Path::parse(key).unwrap();
        block_on(async { self.client.get(&key).await?.bytes().await }).unwrap().into()
    }

    /// All that is under `folder`, hidden or not.
    pub fn keys(&self, folder: &str) -> Vec<String> {
        let keys = self.client.list(Some(&folder.into())).map_ok(|meta| meta.location.to_string());
        let mut keys: Vec<_> = block_on(keys.try_collect()).unwrap();
        keys.sort();
        keys
    }

    /// How many uploads have been started, and neither completed nor removed.
    pub fn unfinished_uploads(&self) -> usize {
        let below = |folder: std::path::PathBuf| folder.read_dir().into_iter().flatten().flatten();
        let objects = below(self.folder.path("data/.minio.sys/multipart"));
        let hidden = self.keys("").into_iter().filter(|key| key.contains(".planish-"));
        objects.flat_map(|object| below(object.path())).count() + hidden.count()
    }
}

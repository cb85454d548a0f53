//! A table's log: its latest state, and the next entry, which only one writer can make.
//!
//! The state holds no list of files, so it stays the same size however long a stream runs.

use std::io;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, RecordBatch};
use delta_kernel::engine::arrow_data::ArrowEngineData;
use delta_kernel::schema::{DataType, StructField, StructType};
use deltalake_core::checkpoints::cleanup_expired_logs_for;
use deltalake_core::kernel::transaction::{CommitData, TransactionError};
use deltalake_core::kernel::{Action, LogicalFileView, Metadata, Protocol, Snapshot, Transaction};
use deltalake_core::logstore::{CommitOrBytes, LogStoreRef, default_logstore, get_actions};
use deltalake_core::protocol::DeltaOperation;
use deltalake_core::table::config::TablePropertiesExt;
use futures::TryStreamExt;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};
use planish_io::store::{block_on, cause, runtime};
use planish_io::stream::Positions;
use planish_io::{Error, Target};
use url::Url;

/// A position is a `txn` action whose `appId` is this, the version of the form, a slash, and the
/// position's name.
const OWNER: &str = "planish/";
const FORM: &str = "1";

pub(super) struct Log {
    store: LogStoreRef,
    folder: Target,
    /// `None` while there is no table.
    pub state: Option<State>,
}

pub(super) struct State {
    pub version: u64,
    pub metadata: Metadata,
    pub protocol: Protocol,
    pub positions: Positions,
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

impl Log {
    /// Reads nothing yet.
    pub fn new(folder: &Target) -> Result<Self, Error> {
        let (root, url): (Arc<dyn ObjectStore>, _) = match folder {
            Target::Remote(location) => (location.store()?, Some(location.url().clone())),
            local => {
                let path = std::path::Path::new(&local.name()).canonicalize().ok();
                (
                    Arc::new(LocalFileSystem::new()),
                    path.and_then(|path| Url::from_directory_path(path).ok()),
                )
            }
        };
        let place = url.and_then(|url| Some((Path::from_url_path(url.path()).ok()?, url)));
        let (path, url) =
            place.ok_or_else(|| Error::usage(format!("{} cannot be a table", folder.name())))?;
        let own = Arc::new(PrefixStore::new(root.clone(), path));
        Ok(Self {
            store: default_logstore(own, root, &url, &Default::default()),
            folder: folder.clone(),
            state: None,
        })
    }

    fn error(&self, failure: impl Into<Failure>) -> Error {
        let failure = failure.into();
        let source = match failure.downcast::<object_store::Error>() {
            Ok(error) => cause(*error),
            Err(other) => io::Error::other(crate::root_cause(&*other)),
        };
        Error::Write { name: self.folder.name(), source }
    }

    /// A store that ignores `If-None-Match` would let two writers make the same entry.
    pub fn check_is_exclusive(&self) -> Result<(), Error> {
        let (store, probe) =
            (self.store.object_store(None), format!("_planish-{}", uuid::Uuid::new_v4()).into());
        let put = || block_on(store.put_opts(&probe, "".into(), PutMode::Create.into()));
        let second = put().map(|_| put()).map_err(|error| self.error(error))?;
        _ = block_on(store.delete(&probe));
        match second {
            Err(object_store::Error::AlreadyExists { .. }) => Ok(()),
            Err(other) => Err(self.error(other)),
            Ok(_) => Err(Error::usage(format!(
                "{}: the store ignores conditional writes, so it would lose commits",
                self.folder.name()
            ))),
        }
    }

    pub fn exists(&self) -> Result<bool, Error> {
        block_on(self.store.is_delta_table_location()).map_err(|error| self.error(error))
    }

    /// Brings the state up to date.
    pub fn refresh(&mut self) -> Result<(), Error> {
        // Entries that it has not seen may have been cleaned up since.
        if self.state.is_some() && self.catch_up().is_ok() {
            return Ok(());
        }
        self.state = match self.exists()? {
            true => Some(self.load().map_err(|error| self.error(error))?),
            false => None,
        };
        Ok(())
    }

    fn catch_up(&mut self) -> Result<(), Failure> {
        let Some(state) = &mut self.state else { return Ok(()) };
        for version in state.version + 1..=block_on(self.store.get_latest_version(state.version))? {
            let entry = block_on(self.store.read_commit_entry(version))?.ok_or("it is gone")?;
            state.apply(version, get_actions(version, &entry)?)?;
        }
        Ok(())
    }

    /// delta-rs reads the whole log again for each `appId`, and cannot list them. So this asks the
    /// kernel for all `txn` actions at once, which come newest first.
    fn load(&self) -> Result<State, Failure> {
        let _context = runtime().enter();
        let engine = self.store.engine(None);
        let snapshot =
            delta_kernel::Snapshot::builder_for(self.store.root_url()).build(&*engine)?;
        let members = [("appId", DataType::STRING), ("version", DataType::LONG)];
        let txn = StructType::try_new(members.map(|(name, own)| StructField::nullable(name, own)))?;
        let wanted = StructType::try_new([StructField::nullable("txn", txn)])?;
        let mut positions = Positions::new();
        for actions in snapshot.log_segment().read_actions(&*engine, wanted.into())? {
            let actions: RecordBatch =
                ArrowEngineData::try_from_engine_data(actions?.actions)?.into();
            let txn = actions.column(0).as_struct();
            let (ids, versions) =
                (txn.column(0).as_string::<i32>(), txn.column(1).as_primitive::<Int64Type>());
            for row in (0..txn.len()).filter(|&row| txn.is_valid(row) && ids.is_valid(row)) {
                if let Some(name) = position_name(ids.value(row))? {
                    positions.entry(name.to_owned()).or_insert(versions.value(row));
                }
            }
        }
        let configuration = snapshot.table_configuration();
        let (metadata, protocol) =
            (configuration.metadata().clone(), configuration.protocol().clone());
        Ok(State { version: snapshot.version(), metadata, protocol, positions })
    }

    /// The data files of the state's version.
    pub fn files(&self) -> Result<Vec<LogicalFileView>, Error> {
        let Some(state) = &self.state else { return Ok(Vec::new()) };
        let files = block_on(async {
            let snapshot = Snapshot::try_new(&*self.store, Some(state.version)).await?;
            snapshot.file_views(&*self.store, None).try_collect().await
        });
        files.map_err(|error| self.error(error))
    }

    /// Makes the entry after the state's. Returns `false` if another writer has made it first.
    /// After an error, it may or may not have been made.
    pub fn append(
        &mut self,
        actions: Vec<Action>,
        operation: DeltaOperation,
        moved: &Positions,
    ) -> Result<bool, Error> {
        // With no `lastUpdated`, a position never expires.
        let txn = |(name, number): (&String, &i64)| {
            Transaction::new(format!("{OWNER}{FORM}/{name}"), *number)
        };
        let id = uuid::Uuid::new_v4();
        let about = [
            ("clientVersion", concat!("planish/", env!("CARGO_PKG_VERSION")).to_owned()),
            ("txnId", id.to_string()),
        ];
        let about = about.map(|(key, value)| (key.to_owned(), value.into())).into();
        let commit = CommitData::new(actions, operation, about, moved.iter().map(txn).collect());
        let entry = commit.get_bytes().map_err(|error| self.error(error))?;
        let version = self.state.as_ref().map_or(0, |state| state.version + 1);
        let written = block_on(self.store.write_commit_entry(
            version,
            CommitOrBytes::LogBytes(entry.clone()),
            id,
        ));
        if let Err(error) = written {
            // The client tries again when a reply is lost, and may then meet its own entry.
            let found = block_on(self.store.read_commit_entry(version))
                .map_err(|error| self.error(error))?;
            match error {
                _ if found == Some(entry) => {}
                TransactionError::VersionAlreadyExists(_) => return Ok(false),
                other => return Err(self.error(other)),
            }
        }
        if let Target::File(folder) = &self.folder {
            let entry = std::fs::File::open(folder.join(format!("_delta_log/{version:020}.json")));
            entry.and_then(|entry| entry.sync_all()).map_err(|error| self.error(error))?;
        }
        if self.state.is_none() {
            let metadata = commit.actions.iter().find_map(|own| {
                if let Action::Metadata(own) = own { Some(own.clone()) } else { None }
            });
            let protocol = commit.actions.iter().find_map(|own| {
                if let Action::Protocol(own) = own { Some(own.clone()) } else { None }
            });
            self.state = metadata.zip(protocol).map(|(metadata, protocol)| State {
                version,
                metadata,
                protocol,
                positions: Positions::new(),
            });
        }
        let applied = self
            .state
            .iter_mut()
            .try_for_each(|state| state.apply(version, commit.actions.clone()));
        applied.map(|()| true).map_err(|error| self.error(error))
    }

    /// Writes a checkpoint, and then removes expired entries, if the table's settings call for it.
    pub fn tidy(&self) -> Result<(), Error> {
        let Some(State { version, metadata, .. }) = &self.state else { return Ok(()) };
        let settings =
            delta_kernel::table_properties::TableProperties::from(metadata.configuration().iter());
        if !(version + 1).is_multiple_of(settings.checkpoint_interval().get()) {
            return Ok(());
        }
        let checkpoint = || {
            let _context = runtime().enter();
            let engine = self.store.engine(None);
            let snapshot =
                delta_kernel::Snapshot::builder_for(self.store.root_url()).at_version(*version);
            snapshot.build(&*engine)?.checkpoint(&*engine, None)
        };
        checkpoint().map_err(|error| self.error(error))?;
        if settings.enable_expired_log_cleanup() {
            let expiry = chrono::Utc::now().timestamp_millis()
                - settings.log_retention_duration().as_millis() as i64;
            block_on(cleanup_expired_logs_for(*version, &*self.store, expiry, None))
                .map_err(|error| self.error(error))?;
        }
        Ok(())
    }
}

impl State {
    fn apply(&mut self, version: u64, actions: Vec<Action>) -> Result<(), Failure> {
        for action in actions {
            match action {
                Action::Metadata(metadata) => self.metadata = metadata,
                Action::Protocol(protocol) => self.protocol = protocol,
                Action::Txn(txn) => self
                    .positions
                    .extend(position_name(&txn.app_id)?.map(|name| (name.to_owned(), txn.version))),
                _ => {}
            }
        }
        self.version = version;
        Ok(())
    }
}

/// `None` for another program's `appId`.
fn position_name(id: &str) -> Result<Option<&str>, Failure> {
    match id.strip_prefix(OWNER).and_then(|rest| rest.split_once('/')) {
        Some((FORM, name)) => Ok(Some(name)),
        Some((form, _)) if form.parse::<u32>().is_ok() => {
            Err(format!("its positions are in form {form}, which needs a later planish").into())
        }
        _ => Ok(None),
    }
}

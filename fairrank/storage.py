"""Files on S3, Azure and GCS, without a JVM. The client retries dropped connections and the server's 5xx answers."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import IO, Any, NamedTuple

from fairrank.errors import FairrankError, StorageError, UsageError
from fairrank.locations import object_store

DENIED = "access is denied. Check the credentials, and what they may do there"
NO_CREDENTIALS = "no credentials were found. Give them in the environment or a profile, or by the machine's role"
# The words of object_store, which obstore and deltalake share, and those of Hadoop's connectors.
CAUSES = {
    r"NoSuchBucket|ContainerNotFound|FilesystemNotFound|UnknownStoreException": "there is no such bucket or container",
    r"NoAuthWithAWSException|NoAwsCredentialsException": NO_CREDENTIALS,
    r"403 Forbidden|401 Unauthorized|AccessDenied|AccessControlException|ExpiredToken|the necessary privil": DENIED,
    r"redirect without LOCATION|AuthorizationHeaderMalformed": "the bucket is in another region. Set AWS_REGION",
    r"status code: 5\d\d|AWSServiceUnavailable|AWSServiceThrottled": "the server kept failing, through every retry",
    r"error sending request|Unable to execute HTTP request": "the server did not answer, through every retry",
    r"request or response body error|error decoding response body": "the download stopped, through every retry",
    r"No FileSystem for scheme|Class org.apache.hadoop.fs.\S+ not found": (
        "Spark has no connector for it. Add hadoop-aws, hadoop-azure or gcs-connector by --packages or --jars"
    ),
}
# By default a whole request may take 30 seconds, however steadily it flows. These limit the silences instead.
DELTA_LIMITS = {"timeout": "7d", "read_timeout": "60s"}
ASK_AGAIN_AFTER = timedelta(minutes=8)
"""How long the client may use a key. botocore renews a temporary one well before its end, so asking is enough."""

CloudVariables = frozenset[tuple[str, str]]


class File(NamedTuple):
    """A file as a listing shows it. Its name is its full path or URI."""

    name: str
    size: int
    modified: int = 0
    """In milliseconds, by the store's clock."""
    version: str = ""
    """It differs after any write, even one that leaves the size and the time as they were."""


@contextmanager
def explaining(location: str) -> Iterator[None]:
    """Turns a store's failure into a plain one. Others pass through."""
    try:
        yield
    except FairrankError:
        raise
    except Exception as error:
        text = str(error)
        for pattern, cause in CAUSES.items():
            if re.search(pattern, text):
                raise StorageError(location, cause, refused=cause in (DENIED, NO_CREDENTIALS)) from error
        raise


def files(folder: str) -> Iterator[File]:
    """Lists every file below the folder."""
    with _opened(folder) as (store, key):
        bucket, _ = _bucket_and_key(folder)
        for page in store.list(key or None):
            for metadata in page:
                yield _file(f"{bucket}/{metadata['path']}", metadata)


def file(location: str) -> File | None:
    """Looks one file up, and returns None if there is none."""
    with _opened(location) as (store, key):
        try:
            metadata = store.head(key) if key else None
        except FileNotFoundError:
            return None
    return _file(location, metadata) if metadata else None


def read(location: str) -> bytes:
    content = io.BytesIO()
    download(location, content)
    return content.getvalue()


def download(location: str, target: IO[bytes]) -> None:
    """Copies a file into `target`, which must be empty.

    The client gives up on a request after three minutes, so a long download takes several. It fails only when one of
    them brings nothing.
    """
    from obstore.exceptions import GenericError

    with _opened(location) as (store, key):
        response = store.get(key)
        metadata = response.meta
        while True:
            received_before = target.tell()
            try:
                for chunk in response.stream(min_chunk_size=1):
                    target.write(chunk)
                return
            except GenericError:
                if target.tell() == received_before:
                    raise
            response = store.get(key, options={"range": {"offset": target.tell()}, "if_match": metadata["e_tag"]})


def write(location: str, content: bytes) -> None:
    with _opened(location) as (store, key):
        store.put(key, content)


def delete(locations: Sequence[str]) -> None:
    for location in locations:
        with _opened(location) as (store, key):
            try:
                store.delete(key)
            except FileNotFoundError:
                continue  # A retried request finds its own work done.


def delta_options(location: str) -> dict[str, str] | None:
    """Returns the options with which `deltalake` reaches the same place as the same user."""
    store = object_store(location)
    if store is None:
        return None
    if store != "S3":
        return dict(DELTA_LIMITS)  # For Azure and GCS, it reads the credentials from the environment.
    credentials = _s3_credentials(location)
    options = {
        "aws_access_key_id": credentials["access_key_id"],
        "aws_secret_access_key": credentials["secret_access_key"],
    }
    if credentials["token"]:
        options["aws_session_token"] = credentials["token"]
    server = s3_server()
    for name, value in server.items():
        options[f"aws_{name}"] = value
    return options | DELTA_LIMITS | {"allow_http": str(_uses_plain_http(server)).lower()}


def s3_server() -> dict[str, str]:
    """Returns the `region` and the `endpoint`, each only if the environment or the profile names it."""
    session = _aws_session(cloud_variables())
    endpoint = (
        os.environ.get("AWS_ENDPOINT_URL_S3")
        or os.environ.get("AWS_ENDPOINT_URL")
        or os.environ.get("AWS_ENDPOINT")
        or session.get_scoped_config().get("endpoint_url")
    )
    region = os.environ.get("AWS_REGION") or session.get_config_variable("region")
    server = {"region": region, "endpoint": endpoint}
    return {name: value for name, value in server.items() if value}


def _file(name: str, metadata: Any) -> File:
    modified = int(metadata["last_modified"].timestamp() * 1000)
    return File(name, metadata["size"], modified, metadata["e_tag"] or "")


def _bucket_and_key(location: str) -> tuple[str, str]:
    """Splits s3://hr/exports/past.csv into s3://hr and exports/past.csv."""
    scheme, _, bucket, *key_parts = location.split("/")
    return f"{scheme}//{bucket}", "/".join(key_parts)


@contextmanager
def _opened(location: str) -> Iterator[tuple[Any, str]]:
    """Gives the bucket's client and the location's key in it, and explains the store's failures during the block."""
    bucket, key = _bucket_and_key(location)
    with explaining(location):
        yield _client(bucket, cloud_variables()), key


def cloud_variables() -> CloudVariables:
    """Returns the variables that clients are cached by, since a notebook may change its credentials between calls."""
    prefixes = ("AWS_", "AZURE_", "GOOGLE_")
    return frozenset((name, value) for name, value in os.environ.items() if name.startswith(prefixes))


@lru_cache(16)
def _client(bucket: str, cache_key: CloudVariables) -> Any:
    from obstore.store import from_url

    if object_store(bucket) != "S3":
        return from_url(bucket)
    _s3_credentials(bucket)  # Fails here in plain words, and not inside the client.
    server = s3_server()
    options: dict[str, Any] = {
        "config": server,
        "credential_provider": lambda: _s3_credentials(bucket),
        "client_options": {"allow_http": _uses_plain_http(server)},
    }
    return from_url(bucket, **options)


@lru_cache(4)
def _aws_session(cache_key: CloudVariables) -> Any:
    """Returns botocore's session, which finds credentials in variables, profiles, single sign-on and roles."""
    from botocore.exceptions import BotoCoreError
    from botocore.session import Session

    session = Session()
    try:
        session.get_scoped_config()
    except BotoCoreError as error:
        raise UsageError(f"AWS: {error}") from None
    return session


def _s3_credentials(location: str) -> dict[str, Any]:
    """Returns the current credentials, in the form that obstore asks of a credential provider."""
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        renewable = _aws_session(cloud_variables()).get_credentials()
        credentials = renewable.get_frozen_credentials() if renewable else None
    except (BotoCoreError, ClientError) as error:
        raise StorageError(location, f"the credentials could not be loaded ({type(error).__name__})") from error
    if credentials is None:
        raise StorageError(location, NO_CREDENTIALS, refused=True)
    return {
        "access_key_id": credentials.access_key,
        "secret_access_key": credentials.secret_key,
        "token": credentials.token,
        "expires_at": datetime.now(UTC) + ASK_AGAIN_AFTER,
    }


def _uses_plain_http(server: dict[str, str]) -> bool:
    return server.get("endpoint", "").startswith("http://")

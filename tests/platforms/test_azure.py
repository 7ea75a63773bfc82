"""The embedded engine on Azurite, Microsoft's emulator of Blob Storage."""

import base64
import os

from fairrank import storage
from fairrank.lake import locks
from tests.commands import fairrank
from tests.platforms.conftest import ERASED, needs, run
from tests.platforms.servers import SECRET, answers, free_ports, serving
from tests.platforms.test_s3 import objects_holding

CREATE = "import sys; from azure.storage.blob import BlobServiceClient as C; "
CREATE += "C(sys.argv[1], {'account_name': 'hr', 'account_key': sys.argv[2]}).create_container('hiring')"


def test_study_score_audit_and_erase(hiring, tmp_path, monkeypatch):
    program = needs("FAIRRANK_NODE_TOOLS", "npm's folder of programs") / "azurite-blob"
    python = needs("FAIRRANK_TOOLS", "the tools' environment") / "bin/python"
    (port,) = free_ports(1)
    server = f"http://127.0.0.1:{port}"
    key = base64.b64encode(SECRET.encode()).decode()
    command = [program, "--blobHost", "127.0.0.1", "--blobPort", port, "--inMemoryPersistence", "--silent"]
    command += ["--disableTelemetry", "--skipApiVersionCheck"]
    # Azurite cannot start a listing at a given name, which the clients allow for only in this mode.
    monkeypatch.setenv("AZURE_STORAGE_USE_EMULATOR", "true")
    monkeypatch.setenv("AZURITE_BLOB_STORAGE_URL", server)
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_NAME", "hr")
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", key)
    monkeypatch.setenv("AZURE_ALLOW_HTTP", "true")
    lake = "az://hiring/lake"
    past = "az://hiring/past.csv"
    with serving(command, tmp_path, lambda: answers(port), os.environ | {"AZURITE_ACCOUNTS": f"hr:{key}"}):
        run(python, "-c", CREATE, f"{server}/hr", key)
        storage.write(past, hiring.csv.read_bytes())
        for kind in ("study", "scoring", "audit"):
            fairrank(*getattr(hiring, kind)(lake, past))
            hiring.assert_as_local(lake, kind)
        with locks.writing(lake, "busy"):
            assert "Another job is writing" in fairrank(*hiring.erase(lake), code=2).err
        assert objects_holding(lake, ERASED)
        fairrank(*hiring.erase(lake))
        assert objects_holding(lake, ERASED) == []
        assert "no such bucket or container" in fairrank("sql", "--lake", "az://mistyped/lake", "FROM runs", code=1).err

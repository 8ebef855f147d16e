import json
import secrets

from click.testing import CliRunner

from steelyard.cli import main
from tests.uploading import CAPITALS, build_sheet


def test_refused_push_is_forced_and_then_undone(server, tmp_path):
    name, file = "cli-" + secrets.token_hex(4), tmp_path / "bank.csv"

    def run_command(command, *arguments, exit_code=0):
        environment = {"STEELYARD_URL": server.url, "STEELYARD_KEY": server.admin_key}
        result = CliRunner().invoke(main, ["bank", command, name, *arguments], env=environment)
        assert result.exit_code == exit_code, result.output
        return result

    file.write_text(build_sheet())
    assert "4 added, 0 changed" in run_command("push", str(file)).stdout
    file.write_text(build_sheet(CAPITALS[:3]).replace("Peru?", "Perú?"))
    preview = run_command("push", str(file), "--dry-run")
    assert "1 changed, 2 unchanged, 1 removed. The upload would be refused" in preview.stdout
    assert "Changed q0: content.stem" in preview.stderr
    assert "new: Which city is the capital of Perú? [Lima | Cusco | Arequipa]" in preview.stderr
    message = run_command("push", str(file), exit_code=1).stderr
    assert "--force" in message
    assert "Item 'q3'" in message
    assert "version 2: 3 trial" in run_command("push", str(file), "--force").stdout
    assert "version 3: 4 trial" in run_command("restore", "1").stdout
    versions = json.loads(run_command("versions", "--delete-old", "--json").stdout)["items"]
    assert [version["version"] for version in versions] == [3, 2]
    assert "lacks them: q3." in run_command("restore", "2").stderr

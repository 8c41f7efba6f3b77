from click.testing import CliRunner

from copyhound import Catalogue, Licence, Rights, Scanner
from copyhound.catalogue.archive import Archive, export_catalogue
from copyhound.cli.main import cli


def test_a_catalogue_goes_into_the_service_and_comes_out_whole(settings, catalogue, photos, copies, tmp_path):
    catalogue.register("cat", photos["cat"], Rights(holder="Museum", licences=[Licence(uploader="shop")]))
    catalogue.register("coffee", photos["coffee"], Rights())
    catalogue.withdraw("coffee")
    export_catalogue(catalogue, tmp_path / "import.zip")

    for action in ("import", "export"):
        arguments = ["archive", action, str(tmp_path / f"{action}.zip")]
        result = CliRunner().invoke(cli, arguments, env=settings.environment(), catch_exceptions=False)
        assert result.exit_code == 0

    exported = Archive(tmp_path / "export.zip")
    assert exported.contents == Archive(tmp_path / "import.zip").contents
    second = Catalogue.open(tmp_path / "second", create=True)
    list(exported.import_into(second))
    assert Scanner(second).check(copies["cat"], uploader="shop").verdict == "licensed"

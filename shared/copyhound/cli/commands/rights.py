"""`copyhound rights`."""

from pathlib import Path
from typing import Any

import click

from copyhound.cli import options
from copyhound.errors import CopyhoundError
from copyhound.threads import cores


@click.command()
@click.argument("catalogue", type=options.PATH)
@click.argument("ids", nargs=-1, required=True)
@options.rights_options
@click.option(
    "--revoke", multiple=True, metavar="ACCOUNT", help="Remove it from the licences and the accounts."
)
def command(catalogue: Path, ids: tuple[str, ...], revoke: tuple[str, ...], **given: Any) -> None:
    """Change the rights of references.

    What is not mentioned stays. --licence and --account add to those that a reference has. An empty
    value clears a field, as in --paused-until "".
    """
    from copyhound.catalogue import Catalogue, Rights
    from copyhound.cli.answers import show_answers

    changes = options.given_rights(**given)
    if not changes.model_fields_set and not revoke:
        raise CopyhoundError("say what to change, such as --holder NAME; `copyhound list` shows the rights")

    def added_to(old: Rights) -> Rights:
        licences = [licence for licence in old.licences if licence.uploader not in revoke]
        accounts = [account for account in old.holder_accounts if account not in revoke]
        lists: dict[str, list[object]] = {
            "licences": [*licences, *changes.licences],
            "holder_accounts": [*accounts, *changes.holder_accounts],
        }
        cleared = {name for name in changes.model_fields_set if not getattr(changes, name)}
        merged = {name: tuple(dict.fromkeys(items)) for name, items in lists.items() if name not in cleared}
        return changes.model_copy(update=merged)

    opened = Catalogue.open(catalogue)
    references = options.named_references(opened, ids)
    if changes.model_fields_set & {"holder", "free"}:  # These changes search for conflicts.
        options.up_to_date(opened, cores())
    # Works that change hands together are no rivals, though one goes first.
    others = opened.shortlist_without(
        {each.id for each in references} if changes.holder or changes.free else ()
    )
    answers = (opened.update(each.id, added_to(each.rights), shortlist=others) for each in references)
    show_answers(answers, len(references), "updating", "updated")

"""What a study's data holds now. It is read only if its files changed since a run read them."""

from poliprompt.files import read_json, write_json
from poliprompt.hashing import digest
from poliprompt.runs.corpus_scan import CorpusScan
from poliprompt.runs.manifest import DataFacts
from poliprompt.runs.study import Study
from poliprompt.tables.storage import file_stamps


def data_stamp(study: Study) -> str:
    """Differs if the data's files were saved again, or are to be read in another way."""
    data = study.whole.settings.data
    return digest(file_stamps(data.path), data.model_dump(mode="json", exclude={"path"}))


def remember_data(study: Study, stamp: str, scan: CorpusScan) -> None:
    """The stamp is from before the scan, so that no edit during it goes unnoticed."""
    known = {"stamp": stamp, **scan.facts.model_dump()}
    if known != read_json(study.folder.scanned):
        write_json(study.folder.scanned, known)


def data_facts(study: Study) -> DataFacts:
    known = read_json(study.folder.scanned)
    if known.pop("stamp", None) == data_stamp(study):
        return DataFacts(**known)
    return CorpusScan(study.whole, ()).facts

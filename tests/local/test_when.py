"""The local voters of a variable that applies only to some texts."""

import pandas as pd

import poliprompt as pp


def test_texts_to_which_it_does_not_apply_leave_its_labels_as_they_are(write, embedder):
    codebook = pp.Codebook(
        {
            "abroad": pp.Task("Is it about defence?", ["no", "yes"]),
            "issue": pp.Task("Which issue?", ["economy", "health"], when={"abroad": "no"}),
        }
    )
    topics = pd.Series(["economy", "health", "defence"] * 12)
    abroad = topics == "defence"
    codes = pd.DataFrame(
        {"abroad": abroad.map({False: "no", True: "yes"}), "issue": topics[~abroad]}
    )
    coded, home = pd.Series(write(topics)), write(["economy", "health"] * 20)

    def issues(uncoded):
        annotator = pp.Annotator(codebook, embedder=embedder).fit(coded, codes, uncoded)
        return annotator.annotate(home).labels[["issue", "issue_confidence"]]

    pd.testing.assert_frame_equal(issues([*home, *write(["defence"] * 100)]), issues(home))

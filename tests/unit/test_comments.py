"""Cutting Markdown to fit a comment."""

from outpub.reports.markdown import Passage, as_comment


def test_a_short_comment_is_whole_and_has_no_empty_passage():
    passages = [Passage("#### Errors\n", []), Passage("```diff", ["+ a"], "```")]
    assert as_comment(["### outpub"], passages, "See the log.") == "### outpub\n\n```diff\n+ a\n```\n"


def test_a_long_comment_keeps_whole_items_closes_its_fence_and_counts_its_opening():
    passages = [Passage("```diff", ["+ " + "a" * 98] * 1000, "```"), Passage("#### Later\n", ["- b"])]
    comment = as_comment(["x" * 20_000], passages, "See the log.")
    assert 55_000 < len(comment) < 65_536
    assert comment.endswith(f"+ {'a' * 98}\n```\n\nCut to fit a comment. See the log.\n")

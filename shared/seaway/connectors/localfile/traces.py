"""Tells from a table's folder alone whether a job has published there. Its receipt is gone once it has ended."""

from seaway.connectors.localfile.layout import Layout


def may_have_published(layout: Layout) -> bool:
    options = layout.options
    if options.file_format == "binary":  # These keep their names, so a second copy replaces the first.
        return False
    if options.file_name:
        return layout.disk.kind(layout.folder / options.file_name) is not None
    names_job = not options.name_expression or options.unique_names or "${transactionId}" in options.name_expression
    return any(not names_job or layout.is_of_this_job(file) for file in layout.disk.data_files(layout.folder))

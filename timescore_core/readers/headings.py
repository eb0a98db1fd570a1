"""What the usual names of columns and rows stand for."""

import re
import unicodedata

MISSING = ("", "NA", "N/A", "n/a", "na", "#N/A", "#NV", "NaN", "nan", "NAN", "null", "NULL", "<NA>")

# Best first, where a table has several.
_GENE_ID = (
    r"(ensembl|ens)?gene(stable)?ids?(version)?|ensembl(gene|ids?)?|ensg(id)?",
    r"idref|probe(set)?(id|name)?|(transcript|target|tracking|feature)(id)?|tx(id|name)?",
    r"indexlevel0|index|rownames?|id|names?|genes?|features?",
    r"(ncbi|entrez)(gene)?(id)?|(external|hgnc|mgi|official)?(gene)?(symbol|name)s?",
)
_ANNOTATION = re.compile(
    r"(gene|exon|transcript|tx|effective|eff|feature|coding)?(length|len|width|size)(bp|kb)?"
    r"|(gene|tx|transcript|chrom|chromosome)?(start|end|stop)(position|pos|site|bp)?"
    r"|(gene)?(chr|chrom|chromosome|strand|biotype|type|description|version)(name)?|seqnames?|locus"
    r"|percent(age)?(gene)?gc(content)?|(gene)?gc(content|percent)|(hgnc|mgi|tax|omim|mim)(id)?|transcriptids"
    r"|(grand|row)?(totals?|sum|mean|average|avg|median|stdev|variance)(counts?|reads)?"
    r"|cov(erage)?|fpkmconf(lo|hi)|isopct|entrez.*|(gene|exon|transcript)length.*"
    r"|row(number|no|id)?|copies|comments?|notes?|remarks?"
    r"|basemean|lfcse|stat|.*(pvalue|padj).*|(adj)?pval|fdr|qval(ue)?|aveexpr|logcpm"
)
_FOLD_CHANGE = re.compile(r".*log2?(fc|foldchange|ratio).*|foldchange|lfc")
_SAMPLE = re.compile(r"(sample|library|run|specimen)s?(id|name|title|accession)?|gsm|geoaccession")
_SAMPLE_FIELD = re.compile(
    r"days?|daynumeric|time(point|h|d|hours|days)?|hours?|(cell)?line|rep(licate)?|batch|age|passage|group|condition"
)
SUMMARY_ROW = (
    r"(?i)^(__\w+|N_(unmapped|multimapping|noFeature|ambiguous)|no_feature|ambiguous|too_low_aQual|not_aligned"
    r"|alignment_not_unique|Unassigned_\w+|(grand |sub)?totals?([ _](counts|reads))?:?|sum|summe|gesamt)$"
)


def plain(name: str) -> str:
    """A heading without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def id_rank(name: str) -> int | None:
    """How good a column of this name is as the gene ids: 0 is best."""
    key = plain(name)
    return next((rank for rank, names in enumerate(_GENE_ID) if re.fullmatch(names, key)), None)


def is_annotation(name: str) -> bool:
    return id_rank(name) is not None or bool(_ANNOTATION.fullmatch(plain(name)))


def is_fold_change(name: str) -> bool:
    return bool(_FOLD_CHANGE.fullmatch(plain(name)))


def names_samples(name: str) -> bool:
    return bool(_SAMPLE.fullmatch(plain(name)))


def is_sample_field(name: str) -> bool:
    return bool(_SAMPLE_FIELD.fullmatch(plain(name)))


def distinct(names: list[str]) -> list[str]:
    """Column names in which a repeat, in any case, has a number after it, and none is a pattern to polars."""
    taken: set[str] = set()
    result = []
    for typed in names:
        name = f"{typed}_" if re.fullmatch(r"\*|\^.*\$", typed) else typed
        free, number = name, 1
        while free.casefold() in taken:
            number += 1
            free = f"{name}_{number}"
        taken.add(free.casefold())
        result.append(free)
    return result

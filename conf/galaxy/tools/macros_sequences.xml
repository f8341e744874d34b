<macros>
    <import>macros.xml</import>

    <token name="@SEQUENCES@">fasta,fasta.gz,fastq,fastq.gz,fastqsanger,fastqsanger.gz</token>
    <xml name="scoring">
        <section name="scoring" title="Scoring" help="A gap of L letters costs the opening penalty and L times the extension penalty.">
            <param argument="--alphabet" type="select" label="The sequences are" help="Choose one for short peptides and degenerate motifs, whose letters can fit both.">
                <option value="auto" selected="true">Known by their letters</option>
                <option value="dna">DNA or RNA</option>
                <option value="protein">Protein</option>
            </param>
            <param argument="--matrix" type="select" optional="true" label="Substitution matrix" help="If none, BLOSUM62 for protein.">
                <option value="BLOSUM45"/>
                <option value="BLOSUM50"/>
                <option value="BLOSUM62"/>
                <option value="BLOSUM80"/>
                <option value="BLOSUM90"/>
                <option value="PAM30"/>
                <option value="PAM70"/>
                <option value="PAM250"/>
            </param>
            <param argument="--match" type="integer" min="0" optional="true" label="Score of equal letters" help="In place of a matrix. If empty, 2 for DNA."/>
            <param argument="--mismatch" type="integer" min="0" optional="true" label="Penalty for unequal letters" help="If empty, 3 for DNA."/>
            <param argument="--gap-open" type="integer" min="0" optional="true" label="Gap opening penalty" help="If empty, 5 for DNA and 11 for BLOSUM62."/>
            <param argument="--gap-extend" type="integer" min="0" optional="true" label="Gap extension penalty" help="If empty, 2 for DNA and 1 for BLOSUM62."/>
        </section>
        <expand macro="switch" argument="--view" label="Show the aligned letters, in place of the table"/>
    </xml>
    <xml name="alignments" tokens="label">
        <data name="table" format="tabular" from_work_dir="out.txt" label="${tool.name} on ${on_string}: @LABEL@">
            <change_format>
                <when input="view" value="--view" format="txt"/>
            </change_format>
        </data>
    </xml>
</macros>

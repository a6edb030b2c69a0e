use itertools::Itertools;

fn found(script: &str) -> String {
    super::find(script).into_iter().map(|range| &script[range]).join(" ")
}

#[test]
fn what_a_user_must_fill_in_is_found() {
    for (script, expected) in [
        ("#SBATCH -A [my budget] # <not this>", "[my budget]"),
        ("#SBATCH --account=project_<id> (3)  ", "<id> (3)"),
        ("#SBATCH --mail-user=<your email id> -J <<name>>", "<your email id> <<name>>"),
        (
            "#SBATCH -N {{ nodes }} -n {tasks} -c @CPUS@ -t hh:mm:ss",
            "{{ nodes }} {tasks} @CPUS@ hh:mm:ss",
        ),
        (
            "#SBATCH -A ***account*** --mail-user=***mail address***",
            "***account*** ***mail address***",
        ),
        ("f=***a -b.txt file***\ncd ***your folder***", "***a -b.txt file*** ***your folder***"),
        ("#SBATCH ...\n#SBATCH --nodes=XX", "... XX"),
        ("#PBS -l select=<N>:ncpus=4,filesystems=<a:b>", "<N> <a:b>"),
        ("#PBS -l walltime=HH:MM:SS,place=free", "HH:MM:SS"),
        ("#BSUB -P [projid]\n#flux: -N {{count}}", "[projid] {{count}}"),
        ("#!/usr/bin/env python\n#SBATCH -A <id>\nx = a <b> -c", "<id>"),
        ("srun -n <N> ./app <input file> > log", "<N> <input file>"),
        ("srun \\ # (1)!\n  ./app", " # (1)!"),
        ("srun <exe> input\r\nsrun ./app <in.txt>\r\n", "<exe> <in.txt>"),
        ("cd /scratch/<project>/<user>/run; cp <dir>/a .", "<project> <user> <dir>"),
        (
            "export KEY=<it's secret> # or <none>\nEXE=\"<path/to/app>\"",
            "<it's secret> <path/to/app>",
        ),
        ("n=$(( <nodes> * {{each}} )) x=\"$(cat <list>)\"", "<nodes> {{each}} <list>"),
        (
            "...\n[...]\n... more here\nsrun -n 2 ... [options]",
            "... [...] ... more here ... [options]",
        ),
        ("cat <<E\n<a>\nE\nsource <<path to it>>/activate", "<<path to it>>"),
    ] {
        assert_eq!(found(script), expected, "{script}");
    }
}

#[test]
fn what_the_shell_or_the_scheduler_understands_is_no_placeholder() {
    for script in [
        "cat <in >out; cat < in > out; cat <in>out; pw.x <scf.in> scf.out; ./a <input> output",
        "a <in 2>&1; a <in 2>err; a <in &>log; a <in>>log; a <in>/dev/null; a <in> >(tee x)",
        "a <in | b>out; diff <(a) <(b)>out; a <$IN>$OUT; a <<<x>out; exec 3<>file",
        "ls a[1-4] [abc]; [ -f x ] && a=([name]=1); case $x in [yY]) ;; esac; tr [a-z] [A-Z]",
        "(( a<b && c>-1 )); echo $(( a<b?c>-1:0 )); [[ a<b || c>-d ]]; echo ${x/<a>/}",
        "cat <<E>out\n<tag>\n...\nE\ncat <<-'A' <<B\n<a>\n\tA\n<b>\nB",
        "echo ***your turn***; log ***done***; ls a/***; x='***a***'\n#SBATCH -J ***a***",
        "# <note>\n##SBATCH -A <id>\nls # <note>",
        "echo '<a>' \"<b> $(echo \")\") <c>\" $'\\'<d>' \\<e\\>; PAD=\"<pad>\"",
        "echo Starting ...; log done ...; go build ./...; echo {{a,b},c}; docker ps -f {{.ID}}",
        "#SBATCH --nodelist=n[1-4] -C \"[a|b]\" -C [rack1] -J [test] -A YOUR_ACCOUNT -A XXX",
        "#SBATCH --mail-user=\"Ada <ada@example.org>\" -o ${HOME}/{run}.log -p a@b",
        "#BSUB -R \"select[mem<4] rusage[x>2]\" -J a[1-4]",
        "#flux: --output=log.{{id}}\nflux run --output={{id.dec}}.out a",
    ] {
        assert_eq!(found(script), "", "{script}");
    }
}

# Bash completion for ringtail. It does not need the bash-completion package.
# shellcheck shell=bash

# A command's options. Those that take a value end in "=".
_ringtail_options() {
    local target='-p= --pid= -t= --tid= -a --all-cpus -C= --cpu= -G= --cgroup= --no-inherit
        -d= --duration= -D= --delay= -e= --event= --filter= -o= --output='
    local sampling='-F= --freq= -c= --count= -m= --mmap-pages= --call-graph='
    local selection='-e= --event= --view= -p= --pid= -t= --tid= --process= --thread= --time=
        --focus= --ignore= --hide= --user --kernel --symfs='
    local shipping='--rotate= --keep= --push= --service= --label= --tenant= --credentials=
        --ca-file= --push-timeout='
    case $1 in
    record) echo "$target $sampling $shipping --off-cpu --debug-dir= --debuginfod" ;;
    report)
        echo "$selection -i= --input= --by= --calls= --source= --source-dir= -n= --limit=
            --min-percent= --no-tree --json"
        ;;
    info) echo '-i= --input= --json --symfs=' ;;
    export) echo "$selection -i= --input= -o= --output= --format= --weight" ;;
    diff)
        echo "$selection -o= --output= -n= --limit= --fail-above= --min-percent= --absolute --json"
        ;;
    top) echo "$target $sampling --off-cpu --debug-dir= --debuginfod" ;;
    symbolize) echo '-i= --input= -o= --output= --debug-dir= --debuginfod' ;;
    trace) echo "$target $sampling -g --json --side-band --switch-events -i= --input= --symfs=" ;;
    stat) echo "$target --json -I= --interval-print= -r= --repeat= --stop-to-attach" ;;
    list | doctor) echo --json ;;
    esac
}

# Offers those lines of standard input that start with $2, each with $1 before it.
_ringtail_offer() {
    local line
    while IFS= read -r line; do
        [[ -n $line && $line == "$2"* ]] && COMPREPLY+=("$1$line")
    done
    return 0
}

_ringtail_words() {
    _ringtail_offer '' "$1" < <(printf '%s\n' "${@:2}")
}

_ringtail_files() {
    compopt -o filenames 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -f -- "$1")
}

# The last event of a list or a group. $1 is the program, which knows what this user may open.
_ringtail_events() {
    local last=${2##*[,\{\'\"]}
    local before=${2%"$last"}
    before=${before#[\'\"]}
    case $last in
    uprobe:*:* | uretprobe:*:*) ;;
    uprobe:* | uretprobe:*)
        compopt -o nospace 2>/dev/null
        local file
        while IFS= read -r file; do
            [[ -d $file ]] && file+=/ || file+=:
            COMPREPLY+=("$before${last%%:*}:$file")
        done < <(compgen -f -- "${last#*:}")
        ;;
    *)
        _ringtail_offer "$before" "$last" < <(
            "${1/#\~/$HOME}" list 2>/dev/null | cut -d ' ' -f 1
            printf '%s\n' kprobe: kretprobe: uprobe: uretprobe: mem:
        )
        [[ ${COMPREPLY[*]} != *: ]] || compopt -o nospace 2>/dev/null
        ;;
    esac
}

# Arguments: the program, the command, the option, and the value so far.
_ringtail_value() {
    case $2:$3 in
    record:-e | record:--event | top:-e | top:--event | trace:-e | trace:--event | stat:-e | stat:--event)
        _ringtail_events "$1" "$4"
        ;;
    *:-i | *:--input | *:-o | *:--output | *:--debug-dir) _ringtail_files "$4" ;;
    *:--symfs | *:--source-dir | *:--credentials | *:--ca-file) _ringtail_files "$4" ;;
    *:--view) _ringtail_words "$4" cpu off-cpu wall ;;
    *:--by) _ringtail_words "$4" function module line thread process ;;
    *:--call-graph) _ringtail_words "$4" dwarf fp none ;;
    *:--format)
        _ringtail_words "$4" html svg pprof firefox speedscope perfetto perfview script rt folded
        ;;
    *:-p | *:--pid)
        local last=${4##*,}
        _ringtail_offer "${4%"$last"}" "$last" < <(cd /proc && printf '%s\n' [0-9]*)
        ;;
    esac
}

# $1 is the word so far, and $2 whether it is a command's first.
_ringtail_command_line() {
    if [[ $2 == first && $1 != */* ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$1")
    else
        _ringtail_files "$1"
    fi
}

# The arguments are the line's words. The last is the one to complete.
_ringtail_arguments() {
    local program=$1 command=$2 current=${*: -1} option='' word runs=false
    local -a options
    read -r -d '' -a options < <(_ringtail_options "$command")
    [[ " record top trace stat " == *" $command "* ]] && runs=true
    shift 2
    while (($# > 1)); do
        word=$1
        shift
        if [[ -n $option ]]; then
            # A quoted value with spaces, such as a filter, has come as several words.
            if [[ $word == [\'\"]* && ${word:1} != *"${word:0:1}" ]]; then
                while (($# > 1)) && [[ $1 != *"${word:0:1}" ]]; do shift; done
                (($# > 1)) || return 0
                shift
            fi
            option=
        elif [[ " ${options[*]} " == *" $word= "* ]]; then
            option=$word
        elif $runs && [[ $word == -- || $word != -* ]]; then
            [[ $word == -- && $# == 1 ]] && word=first || word=later
            _ringtail_command_line "$current" "$word"
            return
        fi
    done
    if [[ -n $option ]]; then
        _ringtail_value "$program" "$command" "$option" "$current"
    elif [[ $current == --*=* ]]; then
        _ringtail_value "$program" "$command" "${current%%=*}" "${current#*=}"
        COMPREPLY=("${COMPREPLY[@]/#/${current%%=*}=}")
    elif [[ $current == -* ]]; then
        _ringtail_words "$current" "${options[@]%=}" -h --help
    elif $runs; then
        _ringtail_command_line "$current" first
    elif [[ $command == list ]]; then
        _ringtail_words "$current" software hardware cache pmu tracepoint
    elif [[ $command != doctor ]]; then
        _ringtail_files "$current"
    fi
}

_ringtail() {
    # Bash's own words are cut at each ":" and "=", which events and options have.
    local line=${COMP_LINE:0:COMP_POINT}
    local -a words commands=(record report info export diff top symbolize trace stat list doctor)
    read -r -a words <<<"$line"
    [[ $line == *[[:space:]] ]] && words+=('')
    local current=${words[-1]}
    COMPREPLY=()
    if ((${#words[@]} == 2)); then
        _ringtail_words "$current" "${commands[@]}" help --help --version
    elif [[ ${words[1]} == help ]]; then
        _ringtail_words "$current" "${commands[@]}"
    else
        _ringtail_arguments "${words[@]}"
    fi
    # It replaces only what follows the last such cut, unless a quote is open.
    local kept=${current%"${current##*[:=]}"}
    if [[ -n $kept && $current != [\'\"]* && $COMP_WORDBREAKS == *"${kept: -1}"* ]]; then
        COMPREPLY=("${COMPREPLY[@]#"$kept"}")
    fi
}

complete -F _ringtail ringtail

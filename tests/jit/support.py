def output_of(process):
    output = process.communicate()[0]
    assert process.returncode == 0, output
    return output.split()

def test_a_cuda_program_under_run_follows_the_level_command(rig, gputap):
    def scenario(cuda):
        cuda.use()
        kernel = cuda.kernel("k")
        for count in (100, 7, 100):
            cuda.launch(kernel, count)
            print(flush=True)
            input()

    run = gputap.start_run(rig.command(scenario), "--level", "off", env=rig.env)
    for level in ("full", "reset"):
        run.stdout.readline()
        assert gputap("level", level, "--all").returncode == 0
        print(file=run.stdin, flush=True)

    assert gputap.finish(run, "\n").returncode == 0
    assert gputap.summary()["kernels"] == 7

from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info

from karush.data.parallel import serial_blas


def test_blas_gets_its_threads_back_if_another_thread_leaves_last():
    def counts():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    with serial_blas():  # which loads SciPy's BLAS
        pass
    before = counts()
    with ThreadPoolExecutor(1) as other:
        other.submit(serial_blas().__enter__).result()
        with serial_blas():
            other.submit(serial_blas().__exit__).result()
            assert counts() == {1}
        assert counts() == before
        with serial_blas():
            assert counts() == {1}
